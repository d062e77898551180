#include <spdlog/spdlog.h>

#include <memory>

#include "base/errors.h"
#include "commands.h"
#include "engine/job.h"
#include "engine/skew_survey.h"
#include "engine/stored_state.h"
#include "engine/stored_tasks.h"
#include "ingest/open_input.h"
#include "job_flags.h"
#include "sink/json.h"
#include "stop_signals.h"
#include "terminal.h"

namespace tiermix {
namespace {

constexpr int kBarCells = 24;

struct SkewArgs {
  JobFlags job{Purpose::kSurvey};
  int64_t top = 10;
  bool json = false;
};

double Share(int64_t part, int64_t whole) {
  return whole == 0 ? 0 : static_cast<double>(part) / static_cast<double>(whole);
}

int64_t BandStart(size_t band) { return band == 0 ? 1 : 10 * BandStart(band - 1); }

void PrintText(const SkewSurvey& survey, size_t workers) {
  fmt::print(
      "{} trades in the window, with {} sellers, of which {} are split; {} name no seller.\n",
      WithCommas(survey.trades), WithCommas(survey.sellers), survey.split_sellers.size(),
      WithCommas(survey.null_seller_trades));

  fmt::print("\n{:<26} {:<8} {:>13} {:>7} {:>13}\n", "top sellers", "level", "trades", "share",
             "buyers");
  for (const SkewSurvey::TopSeller& seller : survey.top) {
    fmt::print("{:<26} {:<8} {:>13} {:>6.1f}% {:>13}{}\n", fmt::format("{:?}", seller.id),
               seller.level.empty() ? "-" : fmt::format("{:?}", seller.level),
               WithCommas(seller.trades), 100 * Share(seller.trades, survey.trades),
               WithCommas(seller.buyers), seller.split ? "  split" : "");
  }

  fmt::print("\n{:<26} {:>13}  {}\n", "trades a seller", "sellers", "share of trades");
  for (size_t i = 0; i < survey.bands.size(); ++i) {
    const double share = Share(survey.bands[i].trades, survey.trades);
    fmt::print("{:<26} {:>13}  {} {:5.1f}%\n",
               fmt::format("{} to {}", WithCommas(BandStart(i)), WithCommas(BandStart(i + 1) - 1)),
               WithCommas(survey.bands[i].sellers), Bar(share, kBarCells), 100 * share);
  }

  fmt::print("\n{:<26} {:>13}  share of trades on the busiest of {} workers\n", "join.strategy",
             "over the mean", workers);
  for (size_t i = 0; i < survey.busiest.size(); ++i) {
    const bool is_auto = static_cast<Strategy>(i) == Strategy::kAuto;
    fmt::print("{:<26} {:>12.2f}x  {} {:5.1f}%\n",
               is_auto ? fmt::format("auto ({})", Name(survey.auto_choice))
                       : std::string(kStrategyNames[i]),
               survey.busiest[i] * static_cast<double>(workers), Bar(survey.busiest[i], kBarCells),
               100 * survey.busiest[i]);
  }
}

void PrintJson(const SkewSurvey& survey, size_t workers) {
  fmt::print(R"({{"trades":{},"sellers":{},"null_seller_trades":{},"workers":{},"auto":"{}",)",
             survey.trades, survey.sellers, survey.null_seller_trades, workers,
             Name(survey.auto_choice));
  fmt::print(
      R"("top_sellers":{},)", JsonArray(survey.top, [&](const SkewSurvey::TopSeller& seller) {
        return fmt::format(
            R"({{"seller_id":{},"sale_level":{},"trades":{},"share":{:.6f},"buyers":{},"split":{}}})",
            JsonString(seller.id), JsonStringOrNull(seller.level), seller.trades,
            Share(seller.trades, survey.trades), seller.buyers, seller.split);
      }));
  size_t band = 0;
  fmt::print(R"("histogram":{},)", JsonArray(survey.bands, [&](const SkewSurvey::Band& counts) {
               const int64_t start = BandStart(band++);
               return fmt::format(R"({{"min_trades":{},"max_trades":{},"sellers":{},"trades":{}}})",
                                  start, 10 * start - 1, counts.sellers, counts.trades);
             }));
  fmt::print(R"("split_sellers":{},"busiest_worker_share":{{)",
             JsonArray(survey.split_sellers, JsonString));
  for (size_t i = 0; i < survey.busiest.size(); ++i) {
    fmt::print(R"({}"{}":{:.6f})", i == 0 ? "" : ",", kStrategyNames[i], survey.busiest[i]);
  }
  fmt::print("}}}}\n");
}

ExitStatus Skew(const SkewArgs& args) {
  JobOptions options = args.job.Resolve();
  const auto report = [&](Task& task) {
    const size_t workers = task.parts().lanes.threads();
    const SkewSurvey survey =
        SurveySkew(task, options.join, workers, static_cast<size_t>(args.top));
    args.json ? PrintJson(survey, workers) : PrintText(survey, workers);
  };
  if (!options.state.dir.empty()) {
    const JobOptions task = StoredTasks(options).front();
    if (const auto share = task.shape.share; !share.whole()) {
      spdlog::info("Surveying task {} of {}, whose buyers are a fair sample", share.task,
                   share.tasks);
    }
    report(StoredState(task).task());
    return ExitStatus::kDone;
  }

  options.ingest.until_end = true;
  CheckSources(options.ingest, options.shape);
  const StopSignals signals;
  Environment environment(options);
  Workspace workspace(environment, {});
  const RunStatus status = RunLocally(environment, workspace, nullptr, {signals.token()});
  if (status.stopped) throw Failure("Stopped before the end of the input.");
  report(workspace.task());
  for (const auto& [reason, records] : status.rejected) {
    spdlog::warn("{} records were left out for {}", records, reason);
  }
  return ExitStatus::kDone;
}

}  // namespace

Command SkewCommand() {
  const auto args = std::make_shared<SkewArgs>();
  return {.name = "skew",
          .summary = "Show how trades fall on sellers, and on workers under each join strategy",
          .details = "It reads sources to their present end, or state, and changes neither.",
          .examples = {"tiermix skew --trades trades.jsonl --threads 32",
                       "tiermix skew --state st --json"},
          .options = args->job.Options({{.name = "--top",
                                         .value = "N",
                                         .help = "How many sellers to list",
                                         .target = &args->top,
                                         .min = 1,
                                         .max = 10'000},
                                        {"--json", "", "Print one JSON object", &args->json}}),
          .run = [args] { return Skew(*args); }};
}

}  // namespace tiermix
