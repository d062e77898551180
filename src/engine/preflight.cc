#include "engine/preflight.h"

#include <absl/strings/match.h>

#include <algorithm>
#include <chrono>

#include "base/errors.h"
#include "engine/id_switch.h"
#include "engine/reporter.h"
#include "engine/stored_state.h"
#include "engine/stored_tasks.h"
#include "ingest/backfill.h"
#include "ingest/open_input.h"
#include "operators/settings.h"
#include "sink/topics.h"

namespace tiermix {
namespace {

using Kind = Destination::Kind;

// None if the topic deletes nothing for its age, or the cluster does not say.
std::optional<double> DaysKept(kafka::TopicConfig& config) {
  if (config["retention.ms"].empty()) return {};
  const std::chrono::milliseconds kept(std::stol(config["retention.ms"]));
  if (kept.count() < 0 || !absl::StrContains(config["cleanup.policy"], "delete")) return {};
  return std::chrono::duration<double, std::chrono::days::period>(kept).count();
}

class Inspection {
 public:
  explicit Inspection(const JobOptions& options) : options_(options), ingest_(options.ingest) {}

  Preflight Run(uint64_t records) && {
    Try([&] { InspectState(); });
    const bool reached = Try([&] { InspectTopics(); });
    for (const StreamOptions* stream : {&ingest_.trades, &ingest_.sellers}) {
      for (const std::string& source : stream->sources) {
        if (IsTopic(source) && !reached) continue;
        SourceSample& sample = found_.samples.emplace_back(source, stream == &ingest_.trades);
        Try([&] { TakeSample(options_, stored_, records, sample); });
        JudgeFields(sample);
        if (sample.trades && IsTopic(source)) Try([&] { TryAsTasks(source); });
      }
    }
    JudgeWindow();
    JudgeLevels();
    JudgeJoin();
    return std::move(found_);
  }

 private:
  // One fault should not hide the next.
  bool Try(auto step) {
    try {
      step();
      return true;
    } catch (const UsageError& error) {
      Refuse({error.what(), true});
    } catch (const Failure& error) {
      Refuse({error.what(), false});
    }
    return false;
  }

  void Refuse(Preflight::Error error) {
    if (std::ranges::count(found_.errors, error.message, &Preflight::Error::message) == 0) {
      found_.errors.push_back(std::move(error));
    }
  }

  template <typename... Args>
  void Warn(fmt::format_string<Args...> message, Args&&... args) {
    found_.warnings.push_back(fmt::format(message, std::forward<Args>(args)...));
  }

  void InspectState() {
    const std::optional<TableShape> shape = StoredShape(options_.state.dir);
    if (!shape) return CheckBackfillFits(ingest_, {}, {}, Calendar(options_.shape.timezone));
    has_state_ = true;
    CheckCanBecome(ToSettings(*shape), options_.For(shape->share).shape);
    JobOptions as_stored = options_;
    as_stored.shape = *shape;
    StoredState state(StoredTasks(as_stored).front());
    stored_ = state.task().state().bookmarks();
    CheckIdsFitState(options_, state.task());
  }

  void InspectTopics() {
    const OutputOptions& output = options_.output;
    if (!ingest_.has_topic() && output.target.kind != Kind::kTopic) return;
    const kafka::Admin admin(options_.kafka);
    for (const StreamOptions* stream : {&ingest_.trades, &ingest_.sellers}) {
      for (const std::string& source : stream->sources) {
        if (!IsTopic(source)) continue;
        const std::string name = source.substr(kTopicPrefix.size());
        const bool trades = stream == &ingest_.trades;
        if (!List(admin, {name, trades ? "trades" : "sellers", true})) continue;
        auto config = admin.ConfigOf(name);
        if (config) trades ? JudgeTradeTopic(name, *config) : JudgeSellerTopic(name, *config);
      }
    }
    const std::string& rows = output.target.name;
    if (output.target.kind == Kind::kTopic && List(admin, {rows, "rows"})) {
      Note(JudgeRowTopic(rows, admin.ConfigOf(rows)));
    }
    if (!options_.journaled()) return;
    const std::string journal = JournalTopic(options_.name);
    if (options_.tasks > 1) List(admin, {ShuffleTopic(options_.name), "parcels"});
    if (List(admin, {journal, "journal"})) {
      Note(JudgeJournalTopic(journal, admin.ConfigOf(journal), options_.shape.window_days));
    }
    if (output.dead_letter.kind == Kind::kTopic) {
      List(admin, {output.dead_letter.name, "dead letters"});
    }
  }

  // Returns its partitions, if it exists.
  std::optional<int32_t> List(const kafka::Admin& admin, Preflight::Topic topic) {
    topic.partitions = admin.Partitions(topic.name);
    return found_.topics.emplace_back(std::move(topic)).partitions;
  }

  void Note(const TopicFaults& faults) {
    if (!faults.refusal.empty()) Refuse({faults.refusal, true});
    std::ranges::copy(faults.warnings, std::back_inserter(found_.warnings));
  }

  void JudgeTradeTopic(const std::string& name, kafka::TopicConfig& config) {
    if (absl::StrContains(config["cleanup.policy"], "compact") && !ingest_.has_trade_ids()) {
      Warn(
          "The topic {} is compacted, so it drops trades that share a key. Set its "
          "cleanup.policy=delete or, if its keys are trade ids, trades.fields.id.",
          name);
    }
    const std::optional<double> days = DaysKept(config);
    const bool has_history = has_state_ || ingest_.trades.has_files();
    if (days && *days < options_.shape.window_days && !has_history) {
      Warn(
          "The topic {} keeps {:.3g} of the window's {} days. Backfill the older trades from "
          "files.",
          name, *days, options_.shape.window_days);
    }
  }

  void JudgeSellerTopic(const std::string& name, kafka::TopicConfig& config) {
    if (!DaysKept(config) || has_state_ || ingest_.sellers.has_files()) return;
    Warn(
        "The topic {} deletes old records, so a seller that has not changed lately is unrated. "
        "Set its cleanup.policy=compact, or give a file of all the sellers too.",
        name);
  }

  // Only a task of several refuses to choose a table, and it reads only its own partitions.
  void TryAsTasks(const std::string& source) const {
    const StreamOptions& trades = ingest_.trades;
    if (options_.tasks == 1 || !trades.has_changes() || !trades.tables.empty()) return;
    constexpr uint64_t kRecords = 1;
    for (uint32_t task = 0; task < options_.tasks; ++task) {
      SourceSample unshown(source, true);
      TakeSample(options_.For({task, options_.tasks}), stored_, kRecords, unshown);
    }
  }

  void JudgeFields(const SourceSample& sample) {
    for (const SourceLayout& layout : sample.layouts) {
      for (const SourceLayout::Match& field : layout.fields) {
        if (field.suspect()) found_.warnings.push_back(DescribeNotFound(layout.source, field));
      }
    }
  }

  void JudgeWindow() {
    std::optional<Day> newest;
    bool whole = true;
    for (const SourceSample& sample : found_.samples) {
      if (!sample.trades) continue;
      whole &= sample.whole;
      if (!sample.days.empty()) newest = std::max(newest, {sample.days.rbegin()->first});
    }
    if (!newest) return;
    const Day date = Calendar(options_.shape.timezone).DayOf(Clock().Now());
    const Day today = options_.clock == WindowClock::kWall ? date : std::min(date, *newest);
    found_.first_day = ingest_.as_of.value_or(today) - (options_.shape.window_days - 1);
    if (!whole || newest >= found_.first_day) return;
    Warn("Every trade is too old to count: the newest is of {}, and the window starts on {}. {}",
         ToString(*newest), ToString(*found_.first_day),
         ingest_.as_of ? "Check --as-of." : "For past data, set window.clock to \"event\".");
  }

  void JudgeLevels() {
    TaskStats stats;
    for (const SourceSample& sample : found_.samples) {
      for (const auto& [label, records] : sample.levels) {
        if (label.empty() || options_.shape.levels.Match(label) != Bucket::kUnrated) continue;
        stats.unlisted_levels[label] += records;
      }
    }
    if (!stats.unlisted_levels.empty()) found_.warnings.push_back(DescribeUnlisted(stats));
  }

  // Two exports may spell one id in two ways, such as 42 and 0042.
  void JudgeJoin() {
    std::unordered_set<IdHash> known;
    for (const SourceSample& sample : found_.samples) {
      if (sample.trades) continue;
      if (!sample.whole || has_state_) return;
      known.insert(sample.sellers.begin(), sample.sellers.end());
    }
    for (const SourceSample& sample : found_.samples) {
      if (known.empty() || sample.sellers.empty() ||
          std::ranges::any_of(sample.sellers, [&](IdHash id) { return known.contains(id); })) {
        continue;
      }
      Warn(
          "No seller that {} names has a seller record, so its trades are unrated. Check that "
          "trades.fields.seller and sellers.fields.seller hold the same ids, spelled alike.",
          sample.source);
    }
  }

  const JobOptions& options_;
  const IngestOptions& ingest_;
  bool has_state_ = false;
  Bookmarks stored_;
  Preflight found_;
};

}  // namespace

Preflight RunPreflight(const JobOptions& options, uint64_t records) {
  CheckSources(options.ingest, options.shape);
  return Inspection(options).Run(records);
}

}  // namespace tiermix
