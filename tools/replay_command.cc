#include <memory>

#include "commands.h"
#include "engine/replay.h"
#include "ingest/open_input.h"
#include "job_flags.h"
#include "summary.h"

namespace tiermix {
namespace {

struct ReplayArgs {
  JobFlags job{Purpose::kReplay};
  std::string from;
  std::string until;
};

ExitStatus RunReplay(const ReplayArgs& args) {
  const auto request_in = [&](const TableShape& shape) {
    ReplayRequest request{.snapshot = args.from};
    if (!args.until.empty()) {
      request.until = ParseTimeOption("--until", args.until, Calendar(shape.timezone));
    }
    return request;
  };
  // The job's zone says what a time with no offset means, and only its stored shape says which.
  JobOptions options = args.job.Resolve(TableShape());
  ReplayRequest latest = request_in(options.shape);
  if (latest.until) latest.until = Instant::max();
  ReplayPlan plan = PlanReplay(options, latest);
  options = args.job.Resolve(plan.Shape());
  if (const std::optional<Instant> until = request_in(options.shape).until) {
    MoveReplayEnd(options, *until, plan);
    options = args.job.Resolve(plan.Shape());
  }
  options.state.dir.clear();

  JobOptions summarized = options;
  summarized.ingest.until_end = true;
  return RunAndSummarize(summarized,
                         [&](const RunHooks& hooks) { return Replay(options, plan, hooks); });
}

}  // namespace

Command ReplayCommand() {
  const auto args = std::make_shared<ReplayArgs>();
  return {
      .name = "replay",
      .summary = "Write the table as it was at some time, from a snapshot and the journal",
      .details =
          "It works in a temporary folder (see TMPDIR) and never disturbs the live job. Without\n"
          "--until, files given as --trades or --sellers are added on top.",
      .examples = {"tiermix replay -c job.toml --until '2026-03-01 14:00' --output then.csv",
                   "tiermix replay --from snap --trades more.csv --output -"},
      .options = args->job.Options(
          {{"--from", "SNAPSHOT", "Start here rather than from nothing", &args->from},
           {"--until", "TIME", "Stop at the last transaction committed by then", &args->until}}),
      .run = [args] { return RunReplay(*args); }};
}

}  // namespace tiermix
