#pragma once

#include <filesystem>
#include <functional>
#include <optional>

#include "base/clock.h"
#include "engine/run_job.h"
#include "tiermix/journal.pb.h"

namespace tiermix {

struct ReplayRequest {
  std::filesystem::path snapshot;  // Empty to start from nothing.
  std::optional<Instant> until;
};

// Where a replay starts and ends.
struct ReplayPlan {
  // The table's, unless told otherwise: the job's, at the time asked for.
  TableShape Shape() const;

  ReplayRequest request;
  proto::Progress saved;  // The first snapshot's; blank if there is none.
  // The first task's entry, which says how the job was split. None if no journal is followed.
  std::optional<proto::Closing> lead;
};

// Checks the snapshot, and finds the entry to stop at.
ReplayPlan PlanReplay(const JobOptions& options, ReplayRequest request);
// The same plan for another time.
void MoveReplayEnd(const JobOptions& options, Instant until, ReplayPlan& plan);

// Makes the table as it was committed at a time, or at the journal's end, in a temporary folder,
// and writes it once. It reads the journal as any consumer would, so the live job never notices.
// Files among the sources are added on top, unless the job reads topics or there is a time.
RunStatus Replay(const JobOptions& options, const ReplayPlan& plan, const RunHooks& hooks);

}  // namespace tiermix
