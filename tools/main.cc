#include <sys/resource.h>

#include <csignal>
#include <cstdio>
#include <exception>

#include "base/errors.h"
#include "command_line.h"
#include "commands.h"
#include "log.h"
#include "sink/output_file.h"

// jemalloc reads this. Huge pages make the large tables a fifth faster, and freed memory goes back
// within a second, so that it does not count against state.memory.
// NOLINTNEXTLINE(cppcoreguidelines-avoid-non-const-global-variables)
const char* malloc_conf = "thp:always,dirty_decay_ms:1000,background_thread:true,narenas:2";

namespace tiermix {
namespace {

Command Program() {
  return {
      .name = "tiermix",
      .summary = "Keeps each buyer's trades by seller level current, over a moving window of days.",
      .details =
          "Results go to stdout, and logs to stderr. `tiermix COMMAND --help` says more.\n"
          "Exit status: 0 done, 1 failed, 2 bad usage, 3 done but some records were rejected.",
      .examples = {"tiermix demo", "tiermix run --trades trades.csv --sellers sellers.csv",
                   "tiermix run --trades kafka:trades --sellers kafka:sellers"},
      .subcommands =
          {
              RunCommand(),
              CheckCommand(),
              ExportCommand(),
              QueryCommand(),
              InspectCommand(),
              VerifyCommand(),
              SnapshotCommand(),
              ReplayCommand(),
              ResplitCommand(),
              SkewCommand(),
              GenCommand(),
              DemoCommand(),
          },
  };
}

void PrepareProcess() {
  SetUpLog({}, /*limit_repeats=*/false);

  // A closed pipe or a file past its size limit is then a failed write, reported like any other.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);

  // The store keeps each of its files open, and the usual soft limit is 1024.
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
}

ExitStatus Report(const std::exception& error, ExitStatus status) {
  LogFailure(error.what());
  return status;
}

ExitStatus Main(std::span<const char* const> arguments) {
  try {
    PrepareProcess();
    const ExitStatus status = RunCommandLine(Program(), arguments);
    FlushLog();
    if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) {
      throw Failure("Cannot write to stdout, so the output is cut short. Check where it leads.");
    }
    return status;
  } catch (const ClosedPipe&) {
    return ExitStatus::kFailed;
  } catch (const UsageError& error) {
    return Report(error, ExitStatus::kBadUsage);
  } catch (const std::exception& error) {
    return Report(error, ExitStatus::kFailed);
  }
}

}  // namespace
}  // namespace tiermix

int main(int argc, char** argv) {
  return static_cast<int>(tiermix::Main({argv, static_cast<size_t>(argc)}));
}
