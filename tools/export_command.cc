#include <spdlog/spdlog.h>

#include <memory>

#include "base/errors.h"
#include "commands.h"
#include "engine/stored_state.h"
#include "engine/stored_tasks.h"
#include "engine/table_output.h"
#include "job_flags.h"

namespace tiermix {
namespace {

ExitStatus Export(const JobOptions& options) {
  const std::vector<JobOptions> tasks = StoredTasks(options);
  if (const uint32_t all = tasks.front().shape.share.tasks; tasks.size() != all) {
    throw UsageError(
        "The state in {} has {} of the job's {} tasks, so it is not the whole table. Export a "
        "spare's state, "
        "or use `tiermix replay`.",
        options.state.dir.string(), tasks.size(), all);
  }
  std::optional<TableOutput> output;
  uint64_t rows = 0;
  for (const JobOptions& task : tasks) {
    StoredState stored(task);
    if (!output) output.emplace(options, stored.task().lineage());
    rows += output->WriteAll(stored.task());
  }
  output->writer().Finish();
  spdlog::info("Wrote {} rows", rows);
  return ExitStatus::kDone;
}

}  // namespace

Command ExportCommand() {
  const auto flags = std::make_shared<JobFlags>(Purpose::kExport);
  return {.name = "export",
          .summary = "Write the stored table",
          .details = "Beside a running daemon, it reads the last checkpoint.",
          .examples = {"tiermix export --state st --output table.csv"},
          .options = flags->Options(),
          .run = [flags] { return Export(flags->Resolve()); }};
}

}  // namespace tiermix
