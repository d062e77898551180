#include <fmt/ranges.h>

#include <memory>

#include "commands.h"
#include "engine/stored_tasks.h"
#include "engine/verify.h"
#include "job_flags.h"
#include "terminal.h"

namespace tiermix {
namespace {

struct VerifyArgs {
  JobFlags job{Purpose::kState};
  bool repair = false;
};

ExitStatus Check(const VerifyArgs& args) {
  Verdict verdict;
  for (const JobOptions& task : StoredTasks(args.job.Resolve())) {
    if (args.repair) Repair(task);
    Verify(task, verdict);
  }
  if (verdict.wrong_buyers == 0) {
    fmt::print("ok: every buyer's totals {} the sum of its trades, {} in all\n",
               args.repair ? "are now" : "are", WithCommas(verdict.trades));
    return ExitStatus::kDone;
  }
  fmt::print(
      "wrong: the totals of {} buyers are not the sum of their trades, among them {}\n"
      "Stop the daemon, if there is one, and run this again with --repair.\n",
      WithCommas(static_cast<int64_t>(verdict.wrong_buyers)), verdict.examples);
  return ExitStatus::kFailed;
}

}  // namespace

Command VerifyCommand() {
  const auto args = std::make_shared<VerifyArgs>();
  return {.name = "verify",
          .summary = "Check the state's checksums, and recount its totals from its trades",
          .details = "Exits with 1 if anything is wrong. Only --repair needs the daemon stopped.",
          .examples = {"tiermix verify --state st"},
          .options = args->job.Options(
              {{"--repair", "", "First replace the totals with the recount", &args->repair}}),
          .run = [args] { return Check(*args); }};
}

}  // namespace tiermix
