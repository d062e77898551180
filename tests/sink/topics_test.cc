#include "sink/topics.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <map>

#include "kafka/group_seat.h"
#include "kafka/mock_cluster.h"
#include "kafka/transactional_producer.h"
#include "sink/kafka_job_log.h"
#include "sink/rows.h"
#include "sink/table_writer.h"
#include "support/broker.h"

namespace tiermix {
namespace {

using namespace std::chrono_literals;
using test::Broker;
using test::Eventually;
using test::ReadBack;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Pair;
using testing::SizeIs;
using testing::StartsWith;
using testing::ThrowsMessage;

constexpr auto kDayMs = std::chrono::milliseconds(24h).count();

Transaction Changing(RowBlock rows, std::vector<std::string> journal = {"entry"}) {
  Transaction transaction{.journal = std::move(journal)};
  transaction.rows.push_back(std::move(rows));
  return transaction;
}

std::vector<std::string> Journal(JournalReader& reader, int64_t offset = 0) {
  std::vector<std::string> messages;
  reader.ReadJournal(offset, [&](const JournalMessage& message) {
    messages.emplace_back(message.bytes);
    return true;
  });
  return messages;
}

std::map<std::string, std::string> Output(JobLog& log) {
  std::map<std::string, std::string> rows;
  log.ReadOutput(
      [&](std::string_view key, std::string_view value) { rows[std::string(key)] = value; });
  return rows;
}

// Bytes that no codec shrinks.
std::string Noise(size_t size) {
  std::mt19937 random(size);
  std::string bytes(size, '\0');
  for (char& byte : bytes) byte = static_cast<char>(random());
  return bytes;
}

// The message of a Failure that is not worth another try.
template <typename Call>
std::string FinalFailure(Call call) {
  try {
    call();
  } catch (const Interrupted& error) {
    ADD_FAILURE() << "Only interrupted: " << error.what();
  } catch (const Failure& error) {
    return error.what();
  }
  return "";
}

class JobLogTest : public testing::Test {
 protected:
  std::unique_ptr<JobLog> Acquire() {
    if (!seat_) {
      admin_.CreateIfMissing({name_ + "-seats", 1});
      seat_.emplace(Broker(), kafka::GroupSeat::Claim{name_, name_ + "-seats", 1, "a", "test"});
      EXPECT_TRUE(Eventually([&] { return !seat_->partitions().empty(); }));
    }
    options_.seat_id = "a";
    options_.seat_lost = seat_->lost();
    return AcquireJobLog(options_, {});
  }

  std::unique_ptr<kafka::MockCluster> UseMockCluster() {
    auto mock = std::make_unique<kafka::MockCluster>();
    for (const std::string& topic : {rows_, journal_, letters_}) mock->CreateTopic(topic, 1);
    options_.client = mock->client_options();
    return mock;
  }

  const kafka::Admin admin_{Broker()};
  const std::string name_ = test::UniqueName("job");
  const std::string rows_ = name_ + "-rows";
  const std::string journal_ = JournalTopic(name_);
  const std::string letters_ = name_ + "-dead-letter";
  std::optional<kafka::GroupSeat> seat_;
  JobLogOptions options_{.client = Broker(),
                         .name = name_,
                         .output = {.target = {Destination::Kind::kTopic, rows_},
                                    .dead_letter = {Destination::Kind::kTopic, letters_}}};
};

TEST_F(JobLogTest, CommitsRowsJournalAndDeadLettersTogether) {
  const auto log = Acquire();
  EXPECT_TRUE(log->OutputIsEmpty());
  EXPECT_THAT(Journal(*log), IsEmpty());

  const std::string big = Noise(999'999);
  Transaction first = Changing(test::NumberedRows(1, 2), {big, "two"});
  first.dead_letters = {{.position = "t:1"}, {.position = "t:2", .repeated = true}};
  first.offsets = {{test::NewTopic("trades"), 0, 5}};
  const Receipt receipt = log->Commit(first);
  log->Commit(Changing(test::OneRow("1", {}), {"three"}));

  EXPECT_FALSE(log->OutputIsEmpty());
  EXPECT_THAT(Output(*log),
              ElementsAre(Pair("1", ""), Pair("2", StartsWith(R"({"buyer_id":"2",)"))));
  EXPECT_THAT(ReadBack(rows_),
              testing::Contains(testing::Field(&test::Record::value, std::nullopt)));
  EXPECT_THAT(ReadBack(letters_), ElementsAre(testing::Field(&test::Record::key, "t:1")));
  EXPECT_TRUE(Journal(*log) == std::vector<std::string>({big, "two", "three"}));
  EXPECT_THAT(Journal(*log, receipt.next_offset), ElementsAre("three"));

  std::vector<Instant> times;
  log->ReadJournal(receipt.next_offset - 1, [&](const JournalMessage& message) {
    times.push_back(message.time);
    return false;
  });
  EXPECT_THAT(times, ElementsAre(receipt.broker_time.value()));
  EXPECT_THAT(FinalFailure([&] { Journal(*log, 1000); }), HasSubstr("snapshot"));
}

TEST_F(JobLogTest, ATransactionMayBeFarLargerThanTheBuffer) {
  options_.buffer_bytes = 1 << 20;
  admin_.CreateIfMissing(
      {rows_, 2, {{"cleanup.policy", "compact"}, {"max.message.bytes", "20000"}}});
  Transaction transaction{.journal = {"entry"}};
  for (uint64_t i = 0; i < 4; ++i)
    transaction.rows.push_back(test::NumberedRows(i * 10'000, 10'000));
  const auto log = Acquire();
  log->Commit(transaction);
  EXPECT_THAT(Output(*log), SizeIs(40'000));
}

TEST_F(JobLogTest, MakesItsTopicsAndRefusesAnUnfitJournal) {
  options_.shape.window_days = 7;
  Acquire();
  EXPECT_EQ(admin_.ConfigOf(rows_)->at("cleanup.policy"), "compact");
  EXPECT_EQ(admin_.ConfigOf(journal_)->at("retention.ms"), std::to_string(37 * kDayMs));
  EXPECT_EQ(admin_.ConfigOf(journal_)->at("message.timestamp.type"), "LogAppendTime");

  options_.shape.window_days = 90;
  EXPECT_THAT([&] { Acquire(); }, testing::ThrowsMessage<UsageError>(HasSubstr("retention.ms")));

  options_.shape = {.window_days = 7, .share = {2, 3}};
  Acquire();
  EXPECT_EQ(admin_.Partitions(journal_), 3);
  EXPECT_EQ(admin_.Partitions(ShuffleTopic(name_)), 3);
}

TEST_F(JobLogTest, OneOfSeveralTasksKeepsToItsOwnJournalAndBuyers) {
  options_.shape.share = {1, 2};
  const auto log = Acquire();
  uint64_t others = 0;
  while (options_.shape.share.Has(Id::FromNumber(others))) ++others;
  Transaction transaction = Changing(test::NumberedRows(others, 1));
  transaction.parcels = {{0, "for the first"}};
  log->Commit(transaction);

  EXPECT_TRUE(log->OutputIsEmpty());
  EXPECT_THAT(Journal(*log), ElementsAre("entry"));
  EXPECT_THAT(Journal(*OpenJournalReader(Broker(), name_, 0)), IsEmpty());
  EXPECT_THAT(ReadBack(ShuffleTopic(name_)),
              ElementsAre(testing::Field(&test::Record::value, "for the first")));
}

TEST_F(JobLogTest, WhatADeadHolderLeftOpenIsSettledAndNeverRead) {
  Acquire();
  kafka::TransactionalProducer dead(Broker(), name_ + "-0", 0, {});
  ASSERT_TRUE(dead.Fence({}));
  dead.Begin();
  dead.Deliver(dead.Open(rows_), {.key = "1", .value = "half"});
  dead.Deliver(dead.Open(journal_), {.value = "half"});
  EXPECT_THAT(Journal(*OpenJournalReader(Broker(), name_)), IsEmpty());

  const auto log = Acquire();
  EXPECT_GT(log->JournalExtent().end, 0);
  EXPECT_THAT(Journal(*log), IsEmpty());
  EXPECT_TRUE(log->OutputIsEmpty());
  EXPECT_THROW(dead.Commit(), Interrupted);
}

TEST_F(JobLogTest, AFencedHolderCommitsNothing) {
  const auto log = Acquire();
  log->Commit(Changing({}, {"before"}));
  ASSERT_TRUE(kafka::TransactionalProducer(Broker(), name_ + "-0", 0, {}).Fence({}));
  EXPECT_THROW(log->Commit(Changing(test::NumberedRows(1, 1), {"after"})), Interrupted);
  EXPECT_THAT(Journal(*log), ElementsAre("before"));
  EXPECT_THAT(ReadBack(rows_), IsEmpty());
}

TEST_F(JobLogTest, WithoutItsSeatItNeitherCommitsNorFences) {
  const auto log = Acquire();
  seat_.reset();
  EXPECT_THROW(log->Commit(Changing({})), Interrupted);

  options_.seat_lost = {};  // As for a process that was frozen, and has yet to notice.
  EXPECT_THROW(AcquireJobLog(options_, {}), Interrupted);
}

TEST_F(JobLogTest, AnOversizedDeadLetterIsCutToTheTopicsLimit) {
  admin_.CreateIfMissing({letters_, 1, {{"max.message.bytes", "50000"}}});
  Transaction transaction = Changing({});
  transaction.dead_letters = {
      {.bytes = Noise(3'000'000)}, {.bytes = Noise(36'000)}, {.bytes = Noise(36'000)}};
  Acquire()->Commit(transaction);

  const std::vector<test::Record> records = ReadBack(letters_);
  ASSERT_THAT(records, SizeIs(3));
  EXPECT_THAT(*records[0].value, testing::EndsWith(R"("truncated":true,"size":3000000})"));
  EXPECT_THAT(*records[1].value, testing::Not(HasSubstr("truncated")));
}

TEST_F(JobLogTest, ARowThatTheTopicRefusesIsNotWorthAnotherTry) {
  admin_.CreateIfMissing({rows_, 1, {{"cleanup.policy", "compact"}, {"max.message.bytes", "100"}}});
  Transaction transaction = Changing(test::NumberedRows(1, 50));
  transaction.offsets = {{test::NewTopic("trades"), 0, 5}};
  EXPECT_THAT(FinalFailure([&] { Acquire()->Commit(transaction); }),
              HasSubstr("max.message.bytes"));
  EXPECT_THAT(ReadBack(journal_), IsEmpty());
}

TEST_F(JobLogTest, WorksOnTheMockClusterAndIsInterruptedWhenItGoes) {
  auto mock = UseMockCluster();
  options_.client.properties["transaction.timeout.ms"] = "2000";
  auto log = Acquire();
  Transaction transaction = Changing(test::NumberedRows(1, 3));
  transaction.offsets = {{rows_, 0, 1}};
  EXPECT_EQ(log->Commit(transaction).broker_time, std::nullopt);
  EXPECT_THAT(Journal(*log), ElementsAre("entry"));
  EXPECT_THAT(Output(*log), SizeIs(3));

  mock.reset();
  EXPECT_THROW(log->Commit(transaction), Interrupted);
}

TEST_F(JobLogTest, AJournalReaderCreatesNothing) {
  EXPECT_THAT([&] { OpenJournalReader(Broker(), name_); },
              ThrowsMessage<Failure>(HasSubstr(journal_)));
  EXPECT_FALSE(admin_.Exists(journal_));
}

TEST(TopicWriterTest, WritesATableToACompactedTopic) {
  const std::string topic = test::UniqueName("export");
  const auto writer = OpenTableWriter(
      {.target = {Destination::Kind::kTopic, topic}, .format = RowFormat::kCsv}, {}, Broker());
  writer->Write(test::OneRow("=ann", {{1, {2}}}));
  writer->Write(test::OneRow("=ann", {}));
  writer->Finish();

  const std::vector<test::Record> records = ReadBack(topic);
  ASSERT_THAT(records, SizeIs(2));
  EXPECT_EQ(records[0].key, "=ann");
  EXPECT_THAT(*records[0].value, StartsWith("'=ann,2,2,0,"));
  EXPECT_EQ(records[1].value, std::nullopt);
  EXPECT_EQ(kafka::Admin(Broker()).ConfigOf(topic)->at("cleanup.policy"), "compact");
}

}  // namespace
}  // namespace tiermix
