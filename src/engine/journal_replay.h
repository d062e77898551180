#pragma once

#include <optional>

#include "base/clock.h"
#include "engine/workspace.h"
#include "kafka/admin.h"
#include "sink/job_log.h"

// Brings a task to exactly the state behind some committed rows, from the journal alone: whatever
// retention, compaction or the clock have done to the inputs since. Recovery and `replay` share it.
namespace tiermix {

struct EntryQuery {
  std::optional<Split> split;  // For any task but the first, whose last entry says it.
  std::optional<Instant> until;
  int64_t offset_before = 0;  // If one is known to lie before `until`, it saves reading.
};

// The last whole entry, with its lineage saying where it ends.
std::optional<proto::Closing> FindLastEntry(JournalReader& journal, const EntryQuery& query = {});

// The first task's last entry, which says how the job is split. None for a new job.
std::optional<proto::Closing> FindLeadEntry(const kafka::Admin& admin, const std::string& job_name);
std::optional<proto::Closing> FindLeadEntry(const JobOptions& options);

// Goes on from the task's own last entry if the journal still follows on from there, and otherwise
// wipes the state, rebuilds it and returns true. Publishes nothing. No checkpoint is in flight
// afterwards.
//
// Throws if the journal has lost something, unless that can only be trades from before
// `expiring_before`, which the caller is about to expire.
bool ReplayTo(const proto::Closing& last, JournalReader& journal, Workspace& workspace,
              Instant expiring_before = {});

}  // namespace tiermix
