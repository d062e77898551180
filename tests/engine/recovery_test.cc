#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "engine/job.h"
#include "engine/simulated_world.h"
#include "support/fast_folder.h"

namespace tiermix::testing {
namespace {

using std::chrono::days;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Key;
using ::testing::ThrowsMessage;

class RecoveryTest : public ::testing::Test {
 protected:
  RecoveryTest() {
    options_.clock = WindowClock::kWall;
    options_.state.dir = folder_.path() / "state";
    options_.output.target = {Destination::Kind::kTopic, "rows"};
    world_.input_ends = true;
    world_.before_read = [] {};
    world_.on_commit = [this](const Transaction& transaction) {
      for (const RowBlock& rows : transaction.rows) Merge(rows, world_.output);
    };
  }

  void RunDaemon() {
    FakeEnvironment environment(world_, options_);
    Workspace workspace(environment, options_.state.dir);
    RunWithJournal(environment, workspace, {});
  }

  void Buy(const std::string& buyer) {
    world_.topics[1].push_back(
        {.buyer = buyer, .seller = "shop", .day = world_.today(), .sums = {1}});
    RunDaemon();
  }

  TempFolder folder_{FastFolderPrefix()};
  World world_{1};
  JobOptions options_;
};

TEST_F(RecoveryTest, AClockThatRunsAheadExpiresNothing) {
  Buy("ann");
  world_.now += days(365);
  world_.broker_behind = days(365);
  EXPECT_THAT([&] { RunDaemon(); }, ThrowsMessage<Failure>(HasSubstr("ahead of the broker")));

  world_.now -= std::exchange(world_.broker_behind, {});
  Buy("bob");
  EXPECT_THAT(world_.output, ElementsAre(Key("ann"), Key("bob")));
}

TEST_F(RecoveryTest, AClockThatRunsAheadExpiresNothingWithoutAJournalEither) {
  options_.output.target = {};
  options_.ingest.trades.sources = {"kafka:trades"};
  const auto live_trades = [&] {
    FakeEnvironment environment(world_, options_);
    Workspace workspace(environment, options_.state.dir);
    return RunLocally(environment, workspace, nullptr, {}).task.live_trades;
  };
  world_.topics[1].push_back(
      {.buyer = "ann", .seller = "shop", .day = world_.today(), .sums = {1}});
  EXPECT_EQ(live_trades(), 1);

  world_.broker_behind = days(365);
  world_.before_read = [&] {  // The clock leaps while the job runs.
    world_.input_ends = world_.today() > Day{20'300};
    if (!world_.input_ends) world_.now += days(365);
  };
  for (int start = 0; start < 2; ++start) {
    EXPECT_THAT(live_trades, ThrowsMessage<Failure>(HasSubstr("ahead of the broker")));
  }

  world_.before_read = [] {};
  world_.input_ends = true;
  world_.now -= std::exchange(world_.broker_behind, {});
  EXPECT_EQ(live_trades(), 1);
  world_.now += days(365);
  EXPECT_EQ(live_trades(), 0);
  world_.now -= days(365);
  EXPECT_THAT(live_trades, ThrowsMessage<Failure>(HasSubstr("Set the clock right")));
}

TEST_F(RecoveryTest, ARefundWhoseTradeRetentionHasCutTakesNothingBack) {
  const Event order{
      .buyer = "ann", .seller = "shop", .day = world_.today(), .sums = {1}, .id = "1"};
  world_.topics[1].push_back(order);
  RunDaemon();
  const int64_t first_day_end = world_.journal_end;
  world_.now += days(40);
  world_.topics[1].push_back(order);
  world_.topics[1].back().deleted = true;
  Buy("bob");

  std::filesystem::remove_all(options_.state.dir);
  world_.journal_begin = first_day_end;
  std::erase_if(world_.journal, [&](const auto& stored) { return stored.offset < first_day_end; });
  RunDaemon();
  EXPECT_THAT(world_.output, ElementsAre(Key("bob")));
}

class ShortJournalTest : public RecoveryTest {
 protected:
  // Ann buys, the job runs again 10 days later, and Bob buys 30 days after that. Then the disk is
  // lost, and retention takes the first day.
  ShortJournalTest() {
    Buy("ann");
    const int64_t first_day_end = world_.journal_end;
    world_.now += days(10);
    RunDaemon();
    world_.now += days(30);
    Buy("bob");
    std::filesystem::remove_all(options_.state.dir);
    world_.journal_begin = first_day_end;
    std::erase_if(world_.journal,
                  [&](const auto& stored) { return stored.offset < first_day_end; });
  }
};

TEST_F(ShortJournalTest, StopsRatherThanLeaveOutALiveTrade) {
  EXPECT_THAT([&] { RunDaemon(); }, ThrowsMessage<Failure>(HasSubstr("whole history")));
  EXPECT_THAT(world_.output, ElementsAre(Key("ann"), Key("bob")));
}

TEST_F(ShortJournalTest, IsEnoughOnceTheLostTradeHasExpired) {
  world_.now += days(70);
  RunDaemon();
  EXPECT_THAT(world_.output, ElementsAre(Key("bob")));
}

}  // namespace
}  // namespace tiermix::testing
