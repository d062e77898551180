// Runs the real daemon, on the real store, through kills, lost commits, lost disks and old
// snapshots. TIERMIX_SEEDS=FIRST:COUNT picks the seeds; a failure prints its own.
#include <gtest/gtest.h>
#include <spdlog/spdlog.h>

#include "engine/commit_checker.h"
#include "engine/heights.h"
#include "engine/job.h"
#include "engine/journal_replay.h"
#include "engine/simulated_world.h"
#include "state/snapshot.h"
#include "support/fast_folder.h"
#include "support/seeds.h"

namespace tiermix::testing {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

// How often the rarer things happened, over all seeds.
struct Tally {
  int kills = 0;
  int restores = 0;
  int rebuilds = 0;
  int rebuilds_after_retention = 0;
};

class Simulation {
 public:
  Simulation(uint64_t seed, Tally& tally) : tally_(tally), world_(seed) {
    rising_ = dice_.OneIn(3);
    market_ = {dice_.Pick({8, 80}), dice_.Pick({3, 25}), rising_ ? 90 : dice_.Pick({2, 5, 35})};
    options_.shape.window_days = market_.window_days;
    with_bad_records_ = dice_.OneIn(2);
    ids_ = dice_.Pick({0, 20, 500});
    mixed_ = dice_.OneIn(3);
    days_at_once_ = dice_.Pick({1, 3, 10});
    options_.clock = dice_.Pick({WindowClock::kWall, WindowClock::kEvent});
    options_.threads = 1;
    options_.state.dir = folder_.path() / "state";
    options_.output.target = {Destination::Kind::kTopic, "rows"};
    options_.output.dead_letter = {Destination::Kind::kTopic, "dead"};
    options_.output.max_flush = 300ms;
    world_.before_read = [this] { Happen(); };
    world_.on_commit = [this](const Transaction& transaction) { Observe(transaction); };
  }

  void Run() {
    if (dice_.OneIn(4)) {
      for (int i = 0; i < 10; ++i) Produce(/*with_bad_records=*/false);
      RunWithoutPublishing();
    }
    for (int life = dice_.Between(2, 4); life > 0; --life) {
      world_.kill_one_in = dice_.Pick({50, 200});
      world_.interrupt_one_in = dice_.Pick({0, 0, 60});
      Live();
      Meddle();
    }
    world_.kill_one_in = world_.interrupt_one_in = 0;
    world_.input_ends = true;
    Live();

    const Day today = options_.clock == WindowClock::kWall
                          ? world_.today()
                          : std::min(world_.today(), newest_trade_day_);
    const Day first_day = today - options_.shape.window_days + 1;
    ASSERT_EQ(FirstDifference(model_.Compute(options_.shape.levels, first_day), world_.output), "");
    // A partial update of a trade that has left the window by now may have come too late.
    for (const auto& [position, day] : partial_updates_) {
      if (day < first_day && world_.dead_letters.contains(position)) bad_records_[position] = 1;
    }
    ASSERT_EQ(world_.dead_letters, bad_records_);
    CheckReplay();
  }

 private:
  struct Moment {
    Instant time;
    Table rows;
    TableShape shape;
  };

  // One process, until it is killed or stopped.
  void Live() {
    options_.join = {.strategy = static_cast<Strategy>(dice_.Below(6)),
                     .hot_buyers = dice_.Pick({2, 20, 10'000})};
    options_.state.checkpoint_every = dice_.Pick({1s, 2s, 100'000s});
    FakeEnvironment environment(world_, options_);
    Limits& limits = environment.process_limits();
    limits.table_bytes = dice_.Pick<size_t>({150'000, 100'000'000});
    limits.entry_bytes = dice_.Pick<size_t>({1500, 1'000'000});
    limits.transaction_rows = dice_.Pick<size_t>({40, 1'000'000});
    limits.short_step = dice_.Pick({3, 20});
    limits.long_step = dice_.Pick({20, 200});
    stop_ = {};
    try {
      Workspace workspace(environment, options_.state.dir);
      RunWithJournal(environment, workspace, {stop_.get_token()});
    } catch (const Killed&) {
      ++tally_.kills;
    } catch (const DiskFull&) {
      ++tally_.kills;
    }
  }

  void RunWithoutPublishing() {
    world_.kill_one_in = 0;
    world_.input_ends = true;
    FakeEnvironment environment(world_, options_);
    Workspace workspace(environment, options_.state.dir);
    RunLocally(environment, workspace, nullptr, {});
    world_.input_ends = false;
  }

  void Happen() {
    world_.now += std::chrono::milliseconds(dice_.Below(60));
    if (world_.input_ends) return;
    if (dice_.OneIn(2)) Produce(with_bad_records_);
    if (dice_.OneIn(100)) stop_.request_stop();
    // Whole days, so that midnight never comes after the last read.
    if (!rising_ && dice_.OneIn(12))
      world_.now += std::chrono::days(dice_.Between(1, days_at_once_));
  }

  void Produce(bool with_bad_records) {
    for (int i = dice_.Below(25); i > 0; --i) {
      Event trade = market_.Trade(dice_, world_.today());
      if (rising_) {
        trade.sums.count = 1;
        // An event clock would count an older one at first, and then rightly expire it.
        trade.day = std::max(trade.day, world_.today() - market_.window_days + 1);
      }
      if (ids_ == 0 || (mixed_ && dice_.OneIn(2))) {
        newest_trade_day_ = std::max(newest_trade_day_, trade.day);
        Send(trade);
      } else if (rising_) {
        trade.id = std::to_string(world_.topics[1].size());
        for (int deliveries = dice_.Between(1, 2); deliveries > 0; --deliveries) SendVersion(trade);
      } else {
        SendVersion(RandomVersion(/*may_be_partial=*/with_bad_records));
      }
    }
    for (int i = dice_.Below(3); i > 0; --i) {
      Event rating = market_.Rating(dice_);
      if (rising_) {
        int& level = levels_[rating.seller];
        level = std::min(level + dice_.Below(2), 5);
        rating = {.seller = rating.seller, .level = std::to_string(level)};
      }
      Send(rating);
    }
    if (with_bad_records && dice_.OneIn(10)) {
      bad_records_[std::to_string(world_.topics[1].size())] = 1;
      world_.topics[1].emplace_back();
    }
  }

  // Whether a trade is still held depends on when its update is read. The rows do not, so long as a
  // partial update keeps its day, and no version that looks to the held one replaces another trade.
  Event RandomVersion(bool may_be_partial) {
    Event version = market_.Version(dice_, world_.today(), ids_, model_);
    if (may_be_partial && dice_.OneIn(4)) Market::LeaveOut(dice_, version, TradeVersion::kDay);
    const bool looks_to_held = version.kept != 0 || (version.failed & TradeVersion::kCut) != 0;
    if (looks_to_held && model_.Latest(version.id) != nullptr) version.former_id.clear();
    return version;
  }

  void SendVersion(const Event& version) {
    const std::string position = std::to_string(world_.topics[1].size());
    if (!Send(version)) {
      bad_records_[position] = 1;
    } else if (const Event* latest = model_.Latest(version.id)) {
      if (latest->failed == 0) newest_trade_day_ = std::max(newest_trade_day_, latest->day);
      if (version.kept != 0) partial_updates_[position] = latest->day;
    }
  }

  bool Send(const Event& event) {
    world_.topics[event.buyer.empty() ? 0 : 1].push_back(event);
    return model_.Apply(event);
  }

  // What a read_committed reader sees.
  void Observe(const Transaction& transaction) {
    for (const RowBlock& rows : transaction.rows) {
      if (rising_) heights_.ExpectNoneFalls(rows);
      Merge(rows, world_.output);
    }

    const std::string wrong = checker_.Check(transaction);
    if (!::testing::Test::HasFailure()) {
      EXPECT_EQ(wrong, "") << "after a commit";
    }

    proto::JournalPart last;
    last.ParseFromString(transaction.journal.back());
    const proto::Closing& closing = last.closing();
    if (closing.copying()) return;
    entries_[world_.journal_end] = closing;
    if (!closing.lineage().audit_due() && dice_.OneIn(++moments_)) {
      moment_ = {world_.now, world_.output, options_.shape};
    }
  }

  // What may befall a job between two processes.
  void Meddle() {
    if (entries_.empty()) return;
    ApplyRetention();
    const fs::path snapshot = folder_.path() / "snapshot";
    const std::optional<proto::Progress> stored = Stored();
    const int roll = dice_.Below(12);
    if (roll < 3) {
      LoseDisk();
    } else if (roll < 6 && fs::exists(snapshot) && !output_tampered_) {
      fs::remove_all(options_.state.dir);
      RestoreSnapshot(snapshot, options_.state.dir);
      ++tally_.restores;
    } else if (roll < 9 && !fs::exists(snapshot) && stored && !stored->lineage().ahead()) {
      CreateSnapshot(options_.state.dir, snapshot, world_.now);
    } else if (stored && IsLatest(stored->lineage()) && !with_bad_records_) {
      RunWithoutPublishing();
    } else if (!rising_) {
      options_.shape.levels = Levels({"S9", "S5", "S3", dice_.Pick({"S0", "S4"}), "S1", "S2"});
      if (dice_.OneIn(2)) options_.shape.window_days = std::max(options_.shape.window_days - 1, 1);
    }
  }

  // File runs on an old snapshot would part ways with the job, which then rightly refuses the
  // state.
  bool IsLatest(const proto::Lineage& lineage) const {
    return lineage.closed() && lineage.next_offset() == entries_.rbegin()->first;
  }

  void LoseDisk() {
    fs::remove_all(options_.state.dir);
    ++(world_.journal_begin == 0 ? tally_.rebuilds : tally_.rebuilds_after_retention);
    if (dice_.OneIn(2)) return;
    output_tampered_ = true;  // Which only a rebuild is bound to mend.
    if (!world_.output.empty()) world_.output.erase(world_.output.begin());
    world_.output["a stray"][Bucket::kUnrated] = {1};
  }

  // Drops the entries whose trades have expired and whose sellers have been journaled again.
  void ApplyRetention() {
    const proto::Closing& newest = entries_.rbegin()->second;
    for (const auto& [end, closing] : entries_) {
      if (closing.lineage().epoch() != newest.lineage().epoch()) continue;
      const proto::Window& window = closing.window();
      if (std::max(window.newest_trade_day(), window.newest_day_with_id()) >=
              newest.window().expired_before() ||
          closing.lineage().rotation_done() + Task::kSellerParts >
              newest.lineage().rotation_done()) {
        break;
      }
      world_.journal_begin = end;
      moments_ = 0;
    }
    std::erase_if(world_.journal,
                  [&](const auto& stored) { return stored.offset < world_.journal_begin; });
  }

  // Empty unless the state is a whole table.
  std::optional<proto::Progress> Stored() const {
    if (!StateFolder::HoldsState(options_.state.dir)) return std::nullopt;
    const auto progress = ReadProgress(Store(options_.state.dir, Store::Access::kRead, 0));
    return progress && !progress->rebuilding() && !progress->recounting() ? progress : std::nullopt;
  }

  // The journal alone gives the rows that were committed at some moment.
  void CheckReplay() {
    if (moments_ == 0) return;
    options_.shape = moment_.shape;
    FakeEnvironment environment(world_, options_);
    Workspace workspace(environment, folder_.path() / "replay");
    FakeLog journal(world_, options_.shape);
    ReplayTo(FindLastEntry(journal, {.until = moment_.time}).value(), journal, workspace);
    Table replayed;
    for (size_t shard = 0; shard < kShards; ++shard) {
      RowBlock rows;
      workspace.task().state().totals[shard].Scan(HashRange::Shard(shard), rows);
      Merge(rows, replayed);
    }
    ASSERT_EQ(FirstDifference(moment_.rows, replayed), "");
  }

  Tally& tally_;
  TempFolder folder_{FastFolderPrefix()};
  World world_;
  Dice& dice_ = world_.dice;
  CommitChecker checker_{world_};
  JobOptions options_;
  Market market_;
  NaiveModel model_;
  std::stop_source stop_;
  bool rising_ = false;
  bool with_bad_records_ = false;
  bool output_tampered_ = false;
  int ids_ = 0;         // How many trades have ids.
  bool mixed_ = false;  // Others come among them.
  int days_at_once_ = 1;
  Day newest_trade_day_{};
  std::map<int64_t, proto::Closing> entries_;  // By the offset after each.
  std::map<std::string, int> levels_;
  std::map<std::string, int> bad_records_;
  std::map<std::string, Day> partial_updates_;  // By position.
  Heights heights_;
  int moments_ = 0;
  Moment moment_;  // One of them, at random.
};

TEST(SimulationTest, NothingIsLostOrCountedTwice) {
  spdlog::set_level(spdlog::level::err);
  const Seeds seeds = Seeds::FromEnvironment(200);
  Tally tally;
  for (int seed = seeds.first; seed < seeds.end() && !HasFailure(); ++seed) {
    SCOPED_TRACE(fmt::format("TIERMIX_SEEDS={}:1", seed));
    EXPECT_NO_THROW(Simulation(seed, tally).Run());
  }
  fmt::print("{} kills, {} snapshots restored, {} rebuilds and {} more after retention\n",
             tally.kills, tally.restores, tally.rebuilds, tally.rebuilds_after_retention);
  if (seeds.count >= 200) {
    EXPECT_GT(
        std::min({tally.kills, tally.restores, tally.rebuilds, tally.rebuilds_after_retention}), 0);
  }
}

}  // namespace
}  // namespace tiermix::testing
