#include <memory>

#include "base/errors.h"
#include "commands.h"
#include "engine/resplit.h"
#include "job_flags.h"
#include "stop_signals.h"
#include "terminal.h"

namespace tiermix {
namespace {

struct ResplitArgs {
  JobFlags job{Purpose::kRun};
  int64_t tasks = 0;
};

ExitStatus RunResplit(const ResplitArgs& args) {
  JobOptions options = args.job.Resolve();
  if (!options.journaled()) {
    throw UsageError(
        "Only a job that publishes to Kafka has tasks. Give `resplit` that job's settings.");
  }
  options.tasks = static_cast<uint32_t>(args.tasks);
  const StopSignals signals(std::nullopt);
  const int64_t trades = Resplit(options, signals.token());
  fmt::print("re-split {} trades: start the job with cluster.tasks = {}\n", WithCommas(trades),
             options.tasks);
  return ExitStatus::kDone;
}

}  // namespace

Command ResplitCommand() {
  const auto args = std::make_shared<ResplitArgs>();
  return {
      .name = "resplit",
      .summary = "Change the number of tasks of a stopped job",
      .details =
          "Give it the settings of the job's `run`. It reads no source, and needs room for two\n"
          "copies of the whole state. If it is cut short, the job is re-split whole or not at all.",
      .examples = {"tiermix resplit -c job.toml --tasks 4"},
      .options = args->job.Options({{.name = "--tasks",
                                     .value = "N",
                                     .help = "The new cluster.tasks",
                                     .target = &args->tasks,
                                     .required = true,
                                     .min = 1,
                                     .max = Share::kMaxTasks}}),
      .run = [args] { return RunResplit(*args); }};
}

}  // namespace tiermix
