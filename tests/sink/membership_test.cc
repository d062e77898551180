#include "sink/membership.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <list>

#include "base/errors.h"
#include "sink/topics.h"
#include "support/broker.h"

namespace tiermix {
namespace {

using Standing = Membership::Standing;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

class MembershipTest : public testing::Test {
 protected:
  void MakeJob(uint32_t tasks, const char* session_ms = "3000") {
    options_.tasks = tasks;
    options_.client.properties = {{"session.timeout.ms", session_ms},
                                  {"heartbeat.interval.ms", "100"}};
    // As after a re-split to fewer tasks.
    admin_.CreateIfMissing({JournalTopic(options_.name), static_cast<int32_t>(tasks) + 2});
  }

  Membership& Start(const std::string& instance) {
    options_.instance_id = instance;
    options_.url = "http://" + instance;
    return members_.emplace_back(admin_, options_);
  }

  void Stop(const Membership& member) {
    members_.remove_if([&](const Membership& one) { return &one == &member; });
  }

  // Attends to all the members, as their processes would.
  bool Until(const std::function<bool()>& holds) {
    return test::Eventually([&] {
      for (Membership& member : members_) {
        member.Poll();
        if (member.standing() == Standing::kMayJoin) member.Join();
      }
      return holds();
    });
  }

  Membership& StartAs(Standing standing, const std::string& instance) {
    Membership& member = Start(instance);
    EXPECT_TRUE(Until([&] { return member.standing() == standing; }));
    return member;
  }

  const kafka::Admin admin_{test::Broker()};
  Membership::Options options_{.client = test::Broker(), .name = test::UniqueName("job")};
  std::list<Membership> members_;
};

TEST_F(MembershipTest, ASpareLeavesTheHolderAloneAndTakesOverWhenItStops) {
  MakeJob(1, "120000");  // No session runs out here, and the group would favour the spare's id.
  const Membership& holder = StartAs(Standing::kHolder, "zed");
  const Membership& spare = StartAs(Standing::kSpare, "abe");
  EXPECT_EQ(spare.others().at(0).url, "http://zed");
  EXPECT_EQ(admin_.MembersOf(options_.name)->size(), 1);

  Stop(holder);
  EXPECT_TRUE(Until([&] { return spare.standing() == Standing::kHolder; }));
}

TEST_F(MembershipTest, TheSameInstanceTakesItsSeatBackAtOnce) {
  MakeJob(1, "120000");
  StartAs(Standing::kHolder, "abe");
  std::list<Membership> before = std::exchange(members_, {});
  StartAs(Standing::kHolder, "abe");
  EXPECT_TRUE(test::Eventually([&] { return before.front().lost().stop_requested(); }));
  EXPECT_THAT([&] { before.front().Poll(); },
              ThrowsMessage<Failure>(HasSubstr("copy of this state")));
}

TEST_F(MembershipTest, NewcomersShareTheTasksAndASpareTakesJustTheVacantOne) {
  MakeJob(3);
  const Membership& first = StartAs(Standing::kHolder, "zed");
  EXPECT_THAT(first.tasks(), ElementsAre(0, 1, 2));
  const Membership& second = StartAs(Standing::kHolder, "yan");
  const Membership& third = StartAs(Standing::kHolder, "xia");
  const Membership& spare = StartAs(Standing::kSpare, "wes");
  EXPECT_TRUE(Until([&] { return first.tasks().size() == 1; }));

  Stop(first);
  EXPECT_TRUE(Until([&] { return spare.standing() == Standing::kHolder; }));
  EXPECT_THAT(spare.tasks(), ElementsAre(0));
  EXPECT_THAT(second.tasks(), ElementsAre(1));
  EXPECT_THAT(third.tasks(), ElementsAre(2));
}

TEST_F(MembershipTest, OtherSettingsAreRefusedByName) {
  MakeJob(2, "1000");
  options_.settings = {{"window.days", "90"}, {"window.timezone", "UTC"}};
  const Membership& holder = StartAs(Standing::kHolder, "zed");
  options_.settings["window.days"] = "30";
  Start("abe");
  EXPECT_THAT([&] { Until([] { return false; }); },
              ThrowsMessage<UsageError>(
                  HasSubstr(R"(settings: window.days is "30" here and "90" there.)")));
  EXPECT_THAT(holder.tasks(), ElementsAre(0, 1));
}

}  // namespace
}  // namespace tiermix
