// Runs a job of several tasks, which move among machines between kills, lost commits and lost
// disks. Tasks meet only in the broker's logs, so they may as well take turns.

#include <gtest/gtest.h>
#include <spdlog/spdlog.h>

#include "engine/heights.h"
#include "engine/job.h"
#include "engine/simulated_world.h"
#include "state/snapshot.h"
#include "support/fast_folder.h"
#include "support/seeds.h"

namespace tiermix::testing {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using Duty = Orders::Duty;

// What the broker holds for one task. During the task's turn, the World has its input and its
// journal.
struct TaskLogs {
  void SwapWith(World& world) {
    topics.swap(world.topics);
    journal.swap(world.journal);
    std::swap(journal_end, world.journal_end);
  }

  World::Topics topics;
  std::deque<World::Stored> journal;
  int64_t journal_end = 0;
  std::deque<std::string> parcels;
};

class FakeInbox final : public Inbox {
 public:
  FakeInbox(World& world, const std::deque<std::string>& parcels, const Bookmarks& bookmarks)
      : world_(world), parcels_(parcels) {
    if (bookmarks.contains("parcels")) taken_ = next_ = std::stoul(bookmarks.at("parcels"));
  }

  bool Read(std::vector<std::string_view>& parcels, Duration wait) override {
    world_.MaybeKill();
    world_.before_read();
    parcels.clear();
    for (int n = world_.dice.Below(4); n > 0 && next_ < parcels_.size(); --n) {
      parcels.push_back(parcels_[next_++]);
    }
    if (parcels.empty()) world_.now += wait;
    return next_ < parcels_.size();
  }

  void TakeBookmarks(Bookmarks& changes) override {
    if (std::exchange(taken_, next_) != next_) changes["parcels"] = std::to_string(next_);
  }
  void AddOffsets(std::vector<TopicOffset>& /*offsets*/) const override {}
  TopicEnds ends() const override { return {}; }

 private:
  World& world_;
  const std::deque<std::string>& parcels_;
  size_t next_ = 0;
  size_t taken_ = 0;
};

class TaskEnvironment final : public FakeEnvironment {
 public:
  TaskEnvironment(World& world, const JobOptions& options, const TaskLogs& logs)
      : FakeEnvironment(world, options), world_(world), logs_(logs) {}

  // A spare sleeps between reads of the journal, and takes over in the end.
  void Sleep(Duration duration) override {
    world_.now += duration;
    Orders promoted = orders();
    promoted.duty = Duty::kHold;
    Give(promoted);
  }

  std::unique_ptr<Inbox> OpenInbox(const Bookmarks& bookmarks,
                                   const Workers& /*workers*/) override {
    return std::make_unique<FakeInbox>(world_, logs_.parcels, bookmarks);
  }

  std::unique_ptr<JournalReader> OpenJournal() override { return AcquireLog({}); }

 private:
  World& world_;
  const TaskLogs& logs_;
};

struct Tally {
  int turns = 0;
  int moves = 0;
  int takeovers = 0;  // By a spare.
  int changed_keys = 0;
};

class ClusterSimulation {
 public:
  ClusterSimulation(uint64_t seed, Tally& tally) : tally_(tally), world_(seed) {
    options_.tasks = dice_.Between(2, 4);
    logs_.resize(options_.tasks);
    holders_.resize(options_.tasks);
    kind_ = static_cast<Kind>(dice_.Below(4));
    market_ = {dice_.Pick({8, 80}), dice_.Pick({3, 25}), expiring() ? dice_.Pick({2, 5}) : 90};
    options_.shape.window_days = market_.window_days;
    options_.clock = expiring() && dice_.OneIn(2) ? WindowClock::kEvent : WindowClock::kWall;
    options_.threads = 1;
    options_.snapshot.dir = folder_.path() / "shared";
    options_.output.target = {Destination::Kind::kTopic, "rows"};
    options_.output.dead_letter = {Destination::Kind::kTopic, "dead"};
    options_.output.max_flush = 300ms;
    world_.on_commit = [this](const Transaction& transaction) { Observe(transaction); };
  }

  void Run() {
    for (int turn = dice_.Between(6, 14); turn > 0; --turn) {
      for (int i = dice_.Below(4); i > 0; --i) Produce();
      if (expiring() && dice_.OneIn(3)) world_.now += std::chrono::days(dice_.Between(1, 2));
      world_.kill_one_in = dice_.Pick({0, 50, 200});
      world_.interrupt_one_in = dice_.Pick({0, 0, 60});
      const uint32_t task = split_ ? dice_.Below(static_cast<int>(options_.tasks)) : 0;
      Move(task);
      Turn(task, dice_.Between(1, 60));
    }

    if (kind_ == Kind::kExpiring) {  // One task alone reads of the last day.
      world_.now += std::chrono::days(1);
      Send({.buyer = "last", .day = world_.today(), .sums = {1}});
    }

    world_.kill_one_in = world_.interrupt_one_in = 0;
    for (int quiet_rounds = 0; quiet_rounds < 2;) {
      const int sent_before = records_sent_;
      for (uint32_t task = 0; task < options_.tasks; ++task) Turn(task, std::nullopt);
      quiet_rounds = records_sent_ == sent_before ? quiet_rounds + 1 : 0;
    }

    const Day today = options_.clock == WindowClock::kWall
                          ? world_.today()
                          : std::min(world_.today(), newest_trade_day_);
    ASSERT_EQ(
        FirstDifference(model_.Compute(options_.shape.levels, FirstDay(today)), world_.output), "");
    ASSERT_EQ(world_.dead_letters, bad_records_);
  }

 private:
  // Whether a partial version finds its trade depends on when it is read, unless nothing expires.
  enum class Kind : uint8_t { kRising, kExpiring, kExpiringVersions, kPartialVersions };

  bool expiring() const { return kind_ == Kind::kExpiring || kind_ == Kind::kExpiringVersions; }
  Day FirstDay(Day today) const { return today - market_.window_days + 1; }

  JobOptions OptionsOf(uint32_t task) {
    options_.state.dir = folder_.path() / fmt::format("machine-{}", holders_[task]);
    return options_.For({task, options_.tasks});
  }

  void Move(uint32_t task) {
    const JobOptions before = OptionsOf(task);
    if (dice_.OneIn(4) && StateFolder::HoldsState(before.state.dir)) {
      const auto progress = ReadProgress(Store(before.state.dir, Store::Access::kRead, 0));
      world_.now += 1ms;
      if (progress && !progress->rebuilding())
        CreateRoutineSnapshot(before.state.dir, before.snapshot.dir, world_.now);
    }
    if (dice_.OneIn(6)) fs::remove_all(before.state.dir);
    const int machine = dice_.Below(3);
    tally_.moves += std::exchange(holders_[task], machine) != machine ? 1 : 0;
  }

  // It is stopped after some `reads` or, with none, told to finish once it has read everything.
  void Turn(uint32_t task, std::optional<int> reads) {
    options_.join = {.strategy = static_cast<Strategy>(dice_.Below(6)),
                     .hot_buyers = dice_.Pick({2, 20, 10'000})};
    options_.state.checkpoint_every = dice_.Pick({1s, 100'000s});
    const JobOptions options = OptionsOf(task);
    TaskEnvironment environment(world_, options, logs_[task]);
    Limits& limits = environment.process_limits();
    limits.table_bytes = dice_.Pick<size_t>({150'000, 100'000'000});
    limits.entry_bytes = dice_.Pick<size_t>({1500, 1'000'000});
    limits.short_step = dice_.Pick({3, 20});
    Orders orders{.duty = dice_.OneIn(3) ? Duty::kFollow : Duty::kHold,
                  .split = split_.value_or(Split())};
    environment.Give(orders);
    ++tally_.turns;
    tally_.takeovers += orders.duty == Duty::kFollow ? 1 : 0;

    std::stop_source stop;
    world_.before_read = [&] {
      world_.now += std::chrono::milliseconds(dice_.Below(60));
      if (reads && --*reads < 0) stop.request_stop();
    };
    const auto on_status = [&, idle = 0](const RunStatus& status) mutable {
      using Phase = RunStatus::Phase;
      idle = status.phase == Phase::kCaughtUp ? idle + 1 : 0;
      orders.duty = Duty::kHold;
      orders.finish = true;
      if (!reads && idle > 2) environment.Give(orders);
    };
    logs_[task].SwapWith(world_);
    try {
      Workspace workspace(environment, options.state.dir);
      RunWithJournal(environment, workspace, {stop.get_token(), on_status});
    } catch (const Killed&) {    // NOLINT(bugprone-empty-catch)
    } catch (const DiskFull&) {  // NOLINT(bugprone-empty-catch)
    }
    logs_[task].SwapWith(world_);
  }

  void Produce() {
    for (int i = dice_.Below(25); i > 0; --i) {
      if (kind_ == Kind::kExpiringVersions || kind_ == Kind::kPartialVersions) {
        ProduceVersion();
        continue;
      }
      Event trade = market_.Trade(dice_, world_.today());
      if (kind_ == Kind::kRising) trade.sums.count = 1;
      Send(trade);
    }
    for (int i = dice_.Below(4); i > 0; --i) {
      Event rating = market_.Rating(dice_);
      if (kind_ == Kind::kRising) {
        int& level = levels_[rating.seller];
        level = std::min(level + dice_.Below(2), 5);
        rating = {.seller = rating.seller, .level = std::to_string(level)};
      }
      model_.Apply(rating);
      logs_[0].topics[0].push_back(rating);
    }
  }

  void Send(const Event& trade) {
    newest_trade_day_ = std::max(newest_trade_day_, trade.day);
    model_.Apply(trade);
    logs_[dice_.Below(static_cast<int>(options_.tasks))].topics[1].push_back(trade);
  }

  // Changed keys tie all the ids together, so they share a partition.
  void ProduceVersion() {
    Event version = market_.Version(dice_, world_.today(), 20, model_);
    if (dice_.OneIn(8)) version.former_id = NthId(dice_.Below(20));
    if (expiring()) {
      version.failed &= ~TradeVersion::kCut;
    } else {
      version.day = std::max(version.day, FirstDay(world_.today()));
      if (dice_.OneIn(3)) Market::LeaveOut(dice_, version, 0);
    }
    std::vector<Event>& partition = logs_.back().topics[1];
    if (!model_.Apply(version)) bad_records_[std::to_string(partition.size())] = 1;
    if (!version.deleted && version.failed == 0)
      newest_trade_day_ = std::max(newest_trade_day_, version.day);
    tally_.changed_keys += version.former_id.empty() ? 0 : 1;
    partition.push_back(version);
  }

  void Observe(const Transaction& transaction) {
    for (const Parcel& parcel : transaction.parcels) {
      logs_[parcel.task].parcels.push_back(parcel.bytes);
      proto::Parcel sent;
      sent.ParseFromString(parcel.bytes);
      records_sent_ +=
          sent.sellers().empty() && sent.versions().empty() && sent.trades().empty() ? 0 : 1;
    }
    proto::JournalPart last;
    last.ParseFromString(transaction.journal.back());
    if (!split_) split_ = {last.closing().lineage().origin()};

    for (const RowBlock& rows : transaction.rows) {
      if (kind_ == Kind::kRising) heights_.ExpectNoneFalls(rows);
      Merge(rows, world_.output);
    }
  }

  Tally& tally_;
  TempFolder folder_{FastFolderPrefix()};
  World world_;
  Dice& dice_ = world_.dice;
  JobOptions options_;
  Kind kind_{};
  Market market_;
  NaiveModel model_;
  std::vector<TaskLogs> logs_;
  std::vector<int> holders_;  // Each task's machine.
  std::optional<Split> split_;
  int records_sent_ = 0;
  Day newest_trade_day_{};
  std::map<std::string, int> levels_;
  std::map<std::string, int> bad_records_;
  Heights heights_;
};

TEST(ClusterSimulationTest, MovingTasksLoseNothingAndCountNothingTwice) {
  spdlog::set_level(spdlog::level::err);
  const Seeds seeds = Seeds::FromEnvironment(60);
  Tally tally;
  for (int seed = seeds.first; seed < seeds.end() && !HasFailure(); ++seed) {
    SCOPED_TRACE(fmt::format("TIERMIX_SEEDS={}:1", seed));
    EXPECT_NO_THROW(ClusterSimulation(seed, tally).Run());
  }
  fmt::print("{} turns, {} moves, {} takeovers by a spare, {} changed keys\n", tally.turns,
             tally.moves, tally.takeovers, tally.changed_keys);
  if (seeds.count >= 60) {
    EXPECT_GT(std::min({tally.moves, tally.takeovers, tally.changed_keys}), 0);
  }
}

}  // namespace
}  // namespace tiermix::testing
