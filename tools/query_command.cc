#include <spdlog/spdlog.h>

#include <algorithm>
#include <memory>

#include "base/errors.h"
#include "breakdown.h"
#include "commands.h"
#include "engine/job_limits.h"
#include "engine/lookup.h"
#include "engine/stored_state.h"
#include "engine/stored_tasks.h"
#include "job_flags.h"
#include "sink/json.h"
#include "sink/row_encoder.h"

namespace tiermix {
namespace {

struct QueryArgs {
  JobFlags job{Purpose::kState};
  std::vector<std::string> buyers;
  bool explain = false;
  bool table = false;
};

// Sets the line of each buyer that is the task's and has a row.
void Find(const JobOptions& task, std::span<const Id> buyers, const RowEncoder& encoder,
          const QueryArgs& args, std::vector<std::string>& lines) {
  std::vector<Id> own;
  std::ranges::copy_if(buyers, std::back_inserter(own),
                       [&](const Id& id) { return task.shape.share.Has(id); });
  if (own.empty()) return;
  StoredState stored(task);
  Explainer explainer(stored.task(), own);
  for (bool more = args.explain; more;) more = explainer.Step(Limits().long_step);

  for (size_t i = 0; i < buyers.size(); ++i) {
    RowBlock found;
    stored.task().state().totals[ShardOf(buyers[i].hash())].Find(buyers[i], found);
    found.ForEach([&](const Row& row) {
      if (args.table) {
        lines[i] = Breakdown(row, explainer.Contributions(row.buyer), task.shape);
        return;
      }
      ByteBuffer line;
      encoder.EncodeFramed(row, line);
      lines[i] = line.view();
      if (!args.explain) return;
      const std::string trades = ToJson(explainer.Contributions(row.buyer), task.shape);
      lines[i] = JsonObject(line.view()).AddJson("trades", trades).Close() + '\n';
    });
  }
}

ExitStatus Query(const QueryArgs& args) {
  const JobOptions options = args.job.Resolve();
  const std::vector<JobOptions> tasks = StoredTasks(options);
  Arena arena;
  std::vector<Id> buyers;
  for (const std::string& text : args.buyers) {
    const Id buyer = buyers.emplace_back(ParseId(text, arena));
    if (std::ranges::any_of(tasks,
                            [&](const JobOptions& task) { return task.shape.share.Has(buyer); }))
      continue;
    throw UsageError(
        "Buyer {:?} is in task {}, which the state in {} does not have. The status page says which "
        "process does.",
        buyer.ToString(), tasks.front().shape.share.TaskOf(buyer), options.state.dir.string());
  }

  const RowEncoder encoder(options.shape, args.explain || args.table
                                              ? RowFormat::kJson
                                              : options.output.ResolvedFormat());
  std::vector<std::string> lines(buyers.size());
  for (const JobOptions& task : tasks) Find(task, buyers, encoder, args, lines);
  fmt::print("{}", encoder.header());
  for (size_t i = 0; i < buyers.size(); ++i) {
    if (lines[i].empty()) spdlog::warn("Buyer {:?} has no row", buyers[i].ToString());
    fmt::print("{}{}", args.table && i > 0 && !lines[i].empty() ? "\n" : "", lines[i]);
  }
  return ExitStatus::kDone;
}

}  // namespace

Command QueryCommand() {
  const auto args = std::make_shared<QueryArgs>();
  return {
      .name = "query",
      .summary = "Print some buyers' rows",
      .details = "Beside a running daemon, it reads the last checkpoint.",
      .examples = {"tiermix query --state st 42 ann",
                   "tiermix query --state st 42 --explain --table"},
      .options = args->job.Options(
          {{.name = "BUYER", .help = "Buyer ids", .target = &args->buyers, .required = true},
           {"--explain", "", "Add the sellers, days and levels behind each row; reads all trades",
            &args->explain},
           {"--table", "", "Print a table for people to read, not JSON", &args->table}}),
      .run = [args] { return Query(*args); }};
}

}  // namespace tiermix
