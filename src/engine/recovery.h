#pragma once

#include "engine/publisher.h"

namespace tiermix {

// Readies a task to publish to its job's topics, whatever has happened to either since they last
// met. Afterwards the state, checkpointed, is exactly what the journal's last entry says. Throws if
// the two cannot be reconciled without losing something.
void Recover(Environment& environment, Workspace& workspace, Publisher& publisher);

// Brings a spare's task up to its journal, if the state came from that or is blank.
void Follow(Environment& environment, Workspace& workspace, JournalReader& journal);

// Opens a new epoch of the journal with a task that a re-split has made, lineage and all.
void PublishResplit(Environment& environment, Workspace& workspace, Publisher& publisher);

// Notes the job's topics. Returns whether rows are to go elsewhere than before, or to be spelled
// otherwise.
bool NoteOutput(const JobOptions& options, proto::Lineage& lineage);

// For a job or an epoch.
uint64_t NewName();

// Readies a task for a run that does not publish to Kafka.
void PrepareForLocalRun(Workspace& workspace);

}  // namespace tiermix
