#pragma once

#include <filesystem>
#include <functional>
#include <optional>

#include "base/clock.h"
#include "engine/run_job.h"

namespace tiermix {

struct ReplayRequest {
  std::filesystem::path snapshot;  // Empty to start from nothing.
  std::optional<Instant> until;
};

// The shape that a replay's table has unless told otherwise: the job's, at the time asked for.
TableShape ShapeForReplay(const JobOptions& options, const ReplayRequest& request);

// Makes the table as it was committed at a time, or at the journal's end, in a temporary folder,
// and writes it once. It reads the journal as any consumer would, so the live job never notices.
// Files among the sources are added on top, unless the job reads topics or there is a time.
RunStatus Replay(const JobOptions& options, const ReplayRequest& request, const RunHooks& hooks);

}  // namespace tiermix
