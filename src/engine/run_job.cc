#include "engine/run_job.h"

#include <spdlog/spdlog.h>

#include "base/errors.h"
#include "engine/instance.h"
#include "engine/job.h"
#include "engine/journal_replay.h"
#include "engine/resplit.h"
#include "engine/stored_tasks.h"
#include "ingest/open_input.h"
#include "state/task_folders.h"

namespace tiermix {
namespace {

RunStatus RunPublishing(const JobOptions& options, const RunHooks& hooks) {
  try {
    if (options.tasks > 1 && IsUnpublishedBackfill(options.state.dir) && !FindLeadEntry(options)) {
      Resplit(options, hooks.stop);
    }
    return RunInstance(options, hooks);
  } catch (const Interrupted& cause) {
    if (!hooks.stop.stop_requested()) throw;
    spdlog::warn("{}", cause.what());
    return {.stopped = true};
  }
}

}  // namespace

RunStatus RunJob(const JobOptions& options, const RunHooks& hooks) {
  CheckSources(options.ingest, options.shape);
  if (options.journaled()) return RunPublishing(options, hooks);

  if (options.state.dir.empty()) {
    RequireTopics(options.ingest, options.kafka, {});
  } else if (!TaskFoldersIn(options.state.dir).empty()) {
    throw UsageError(
        "The state in {} is split over several tasks, which take input only through their job. "
        "Give this run the job's settings, output topic included, and --until-end.",
        options.state.dir.string());
  }
  Environment environment(options);
  TableOutput output(options);
  Workspace workspace(environment, options.state.dir);
  return RunLocally(environment, workspace, &output, hooks);
}

}  // namespace tiermix
