#include <fmt/ranges.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <map>
#include <memory>
#include <optional>

#include "base/errors.h"
#include "commands.h"
#include "engine/stored_state.h"
#include "engine/stored_tasks.h"
#include "ingest/job_bookmarks.h"
#include "ingest/open_input.h"
#include "job_flags.h"
#include "kafka/admin.h"
#include "sink/json.h"
#include "state/state_folder.h"
#include "terminal.h"

namespace tiermix {
namespace {

struct InspectArgs {
  JobFlags job{Purpose::kState};
  bool json = false;
};

struct Partition {
  TopicOffset position;
  std::optional<int64_t> lag;
};

// Lag is left out if the broker cannot be asked.
std::vector<Partition> Partitions(const Bookmarks& bookmarks, const kafka::ClientOptions& client) {
  std::vector<Partition> partitions;
  for (const TopicOffset& position : StoredOffsets(bookmarks)) partitions.push_back({position});
  if (partitions.empty()) return partitions;
  try {
    const kafka::Admin admin(client);
    std::map<std::string, std::vector<int64_t>> ends;  // By topic.
    for (auto& [position, lag] : partitions) {
      const auto& [topic, partition, offset] = position;
      if (!ends.contains(topic))
        ends[topic] = admin.AllEnds(topic, admin.Partitions(topic).value_or(0));
      const auto index = static_cast<size_t>(partition);
      if (index < ends[topic].size()) lag = ends[topic][index] - offset;
    }
  } catch (const Failure& error) {
    spdlog::warn("The lag is unknown: {}", error.what());
  }
  return partitions;
}

class Inspection {
 public:
  explicit Inspection(const JobOptions& options)
      : shape_(options.shape),
        stored_(options),
        stats_(stored_.task().stats()),
        progress_(stored_.task().state().progress),
        partitions_(Partitions(stored_.task().state().bookmarks(), options.kafka)),
        files_read_(LedgerFileCount(stored_.task().state().bookmarks())),
        trades_to_expire_(stored_.task().parts().window.Trades(stats_.first_day)),
        taken_(Calendar(shape_.timezone).Format(Instant(Duration(progress_.checkpoint_time())))) {
    for (const HotSellers::Entry& hot : stored_.task().parts().hot.entries()) {
      if (!hot.id.null()) hot_.emplace_back(hot.trades, hot.id.ToString());
    }
    std::ranges::sort(hot_, std::greater());
  }

  void PrintText() const {
    const auto line = [](std::string_view topic, const std::string& text) {
      fmt::print("{:<11} {}\n", topic, text);
    };
    if (!shape_.share.whole())
      line("task", fmt::format("{} of {}", shape_.share.task, shape_.share.tasks));
    line("format", fmt::format("version {}", StateFolder::kFormatVersion));
    line("checkpoint", taken_);
    line("levels", fmt::format("{}", fmt::join(shape_.levels.labels(), ", ")));
    line("amounts", fmt::format("{} decimal places", shape_.amount_scale));
    line("window", fmt::format("{} days in {}, {} to {}", shape_.window_days, shape_.timezone,
                               FirstDay().value_or("-"), Today().value_or("-")));
    line("holds", fmt::format("{} trades, {} sellers, {} trade files in the ledger",
                              WithCommas(stats_.live_trades), WithCommas(stats_.known_sellers),
                              files_read_));
    line("disk",
         fmt::format("{} bytes of postings, {} of totals, {} of sellers, {} of trade ids",
                     WithCommas(Bytes(Space::kPostings)), WithCommas(Bytes(Space::kTotals)),
                     WithCommas(Bytes(Space::kSellers)), WithCommas(Bytes(Space::kTradeIds))));
    const proto::Lineage& lineage = progress_.lineage();
    if (!lineage.name().empty()) {
      line("journal",
           fmt::format("job {:?} at offset {}, publishing to {}{}", lineage.name(),
                       lineage.next_offset(), lineage.output_topic(),
                       lineage.ahead() ? "; file runs since are not published yet" : ""));
    }
    for (const auto& [position, lag] : partitions_) {
      line("position", fmt::format("{}[{}] at {}, lag {}", position.topic, position.partition,
                                   position.offset, lag ? std::to_string(*lag) : "unknown"));
    }
    line("sweeps", fmt::format("{} sellers changing level, {} trades to expire",
                               stats_.unsettled_sellers, WithCommas(trades_to_expire_)));
    constexpr size_t kMostShown = 10;
    line("hot sellers", std::to_string(hot_.size()));
    for (const auto& [trades, id] : std::span(hot_).first(std::min(hot_.size(), kMostShown))) {
      line("", fmt::format("{:?} with {} trades", id, WithCommas(trades)));
    }
  }

  void PrintJson() const {
    const proto::Lineage& lineage = progress_.lineage();
    fmt::print(R"({{"format_version":{},"checkpoint_time":"{}",)", StateFolder::kFormatVersion,
               taken_);
    fmt::print(R"("task":{},"tasks":{},)", shape_.share.task, shape_.share.tasks);
    fmt::print(R"("settings":{{"levels":{},"window_days":{},"timezone":{},"amount_scale":{}}},)",
               JsonArray(shape_.levels.labels(), JsonString), shape_.window_days,
               JsonString(shape_.timezone), shape_.amount_scale);
    fmt::print(R"("window":{{"first_day":{},"today":{}}},)",
               JsonStringOrNull(FirstDay().value_or("")), JsonStringOrNull(Today().value_or("")));
    fmt::print(R"("trades":{},"sellers":{},"trade_files":{},)", stats_.live_trades,
               stats_.known_sellers, files_read_);
    fmt::print(R"("disk_bytes":{{"postings":{},"totals":{},"sellers":{},"trade_ids":{}}},)",
               Bytes(Space::kPostings), Bytes(Space::kTotals), Bytes(Space::kSellers),
               Bytes(Space::kTradeIds));
    fmt::print(R"("journal":{{"name":{},"offset":{},"output_topic":{},"state_ahead":{}}},)",
               JsonStringOrNull(lineage.name()), lineage.next_offset(),
               JsonStringOrNull(lineage.output_topic()), lineage.ahead());
    fmt::print(R"("positions":{},)", JsonArray(partitions_, [](const Partition& partition) {
                 const auto& [position, lag] = partition;
                 return fmt::format(R"({{"topic":{},"partition":{},"offset":{},"lag":{}}})",
                                    JsonString(position.topic), position.partition, position.offset,
                                    lag ? std::to_string(*lag) : "null");
               }));
    fmt::print(R"("sweeps":{{"sellers_changing_level":{},"trades_to_expire":{}}},)",
               stats_.unsettled_sellers, trades_to_expire_);
    fmt::print("\"hot_sellers\":{}}}\n", JsonArray(hot_, [](const auto& hot) {
                 return fmt::format(R"({{"seller_id":{},"trades":{}}})", JsonString(hot.second),
                                    hot.first);
               }));
  }

 private:
  int64_t Bytes(Space space) const {
    return static_cast<int64_t>(stored_.store().DiskBytes(space));
  }
  std::optional<std::string> Today() const {
    return stats_.today ? std::optional(ToString(*stats_.today)) : std::nullopt;
  }
  std::optional<std::string> FirstDay() const {
    return stats_.today ? std::optional(ToString(stats_.first_day)) : std::nullopt;
  }

  TableShape shape_;
  StoredState stored_;
  TaskStats stats_;
  const proto::Progress& progress_;
  std::vector<Partition> partitions_;
  size_t files_read_;
  int64_t trades_to_expire_;
  std::string taken_;
  std::vector<std::pair<int64_t, std::string>> hot_;  // Trades and id, largest first.
};

}  // namespace

Command InspectCommand() {
  const auto args = std::make_shared<InspectArgs>();
  return {.name = "inspect",
          .summary = "Describe the state: settings, window, positions, sizes and sweeps",
          .details = "Beside a running daemon, it reads the last checkpoint. Lag needs the broker.",
          .examples = {"tiermix inspect --state st --json"},
          .options =
              args->job.Options({{"--json", "", "Print a JSON object for each task", &args->json}}),
          .run = [args] {
            for (const JobOptions& task : StoredTasks(args->job.Resolve())) {
              const Inspection inspection(task);
              args->json ? inspection.PrintJson() : inspection.PrintText();
            }
            return ExitStatus::kDone;
          }};
}

}  // namespace tiermix
