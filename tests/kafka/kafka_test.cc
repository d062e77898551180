#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <map>
#include <string>
#include <vector>

#include "kafka/diagnosis.h"
#include "kafka/mock_cluster.h"
#include "kafka/properties.h"
#include "kafka/transactional_producer.h"
#include "support/broker.h"

namespace tiermix::kafka {
namespace {

using namespace std::chrono_literals;
using test::Broker;
using test::NewTopic;
using test::Produce;
using test::ReadBack;
using testing::AllOf;
using testing::ElementsAre;
using testing::Field;
using testing::HasSubstr;
using testing::Not;
using testing::ThrowsMessage;

constexpr size_t kBufferBytes = 8 << 20;
constexpr auto kLongEnough = 30s;

auto Value(const char* value) { return Field(&test::Record::value, value); }

Event NextRecord(Consumer& consumer) {
  Event event;
  do {
    event = consumer.Poll(kLongEnough);
  } while (event.kind == Event::Kind::kEndOfPartition);
  return event;
}

TEST(PropertiesTest, RefusesWhatWouldBreakAGuaranteeAndPrintsNoValue) {
  const std::map<std::string, std::string> refused = {
      {"isolation.level", "read_uncommitted"},
      {"topic.auto.offset.reset", "latest"},
      {"enable.idempotence", "false"},
      {"transactional.id", "hunter2"},
      {"partitioner", "random"},
      {"sasl.jaas.config", "hunter2"},
      {"security.protocol", "hunter2"},
  };
  for (const auto& property : refused) {
    EXPECT_THAT([&] { CheckProperties({.properties = {property}}); },
                ThrowsMessage<UsageError>(
                    AllOf(HasSubstr(property.first), Not(HasSubstr(property.second)))));
  }
  CheckProperties({.properties = {{"acks", "all"}, {"linger.ms", "1"}, {"sasl.password", "x"}}});
}

TEST(PropertiesTest, RefusesSecuritySettingsThatWouldNotWork) {
  const std::pair<std::map<std::string, std::string>, const char*> mistakes[] = {
      {{{"sasl.username", "ann"}, {"sasl.mechanism", "PLAIN"}}, "security.protocol to SASL_SSL"},
      {{{"ssl.ca.location", "ca.pem"}}, "security.protocol to SSL"},
      {{{"ssl.ca.location", "ca.pem"}, {"security.protocol", "SASL_PLAINTEXT"}}, "to SASL_SSL"},
      {{{"sasl.username", "ann"}, {"security.protocol", "SASL_SSL"}}, "sasl.mechanism to PLAIN"},
      {{{"sasl.mechanism", "OAUTHBEARER"}, {"security.protocol", "SASL_SSL"}}, "source of tokens"},
      {{{"ssl.truststore.location", "trust.jks"}}, "ssl.ca.location"},
  };
  for (const auto& mistake : mistakes) {
    EXPECT_THAT([&] { CheckProperties({.properties = mistake.first}); },
                ThrowsMessage<UsageError>(HasSubstr(mistake.second)));
  }
}

TEST(DiagnosisTest, ALoginThatAnOutageCutsShortIsWorthTryingAgain) {
  const std::string failed = "sasl_ssl://kafka:9093/1: SASL authentication error: ";
  EXPECT_THAT(WayForwardToConnect(failed + "Invalid username or password", "PLAIN"),
              HasSubstr("sasl.password"));
  EXPECT_EQ(
      WayForwardToConnect(
          failed + "SaslAuthenticateRequest failed: Local: Broker transport failure", "PLAIN"),
      "");
}

TEST(PropertiesTest, AClientThatCannotBeMadeQuotesNoValue) {
  ClientOptions options = Broker();
  options.properties = {{"security.protocol", "sasl_plaintext"}, {"sasl.mechanism", "hunter2"}};
  EXPECT_THAT([&] { const Admin admin(options); },
              ThrowsMessage<UsageError>(Not(HasSubstr("hunter2"))));
}

TEST(AdminTest, AnUnreachableBrokerGetsAWayForward) {
  const ClientOptions gone = MockCluster().client_options();
  EXPECT_THAT([&] { const Admin admin(gone); },
              ThrowsMessage<Interrupted>(AllOf(HasSubstr(gone.brokers), HasSubstr("--brokers"))));
}

TEST(AdminTest, CreatesAndGrowsATopic) {
  const Admin admin(Broker());
  const TopicSpec topic{test::UniqueName("admin"), 2, {{"cleanup.policy", "compact"}}};
  EXPECT_FALSE(admin.Exists(topic.name));
  EXPECT_TRUE(admin.CreateIfMissing(topic));
  EXPECT_FALSE(admin.CreateIfMissing(topic));
  EXPECT_EQ(admin.Partitions(topic.name), 2);

  admin.GrowTo(topic.name, 3);
  Produce(topic.name, {{.key = "k", .value = "v", .partition = 2}});
  EXPECT_EQ(admin.WatermarksOf(topic.name, 2).high, 1);
  EXPECT_EQ(admin.ConfigOf(topic.name)->at("cleanup.policy"), "compact");
}

TEST(AdminTest, FindsTheEndsOfManyPartitions) {
  constexpr int32_t kPartitions = 40;
  const Admin admin(Broker());
  const std::string topic = NewTopic("ends", kPartitions);
  Produce(topic, {{.value = "a", .partition = 2},
                  {.value = "b", .partition = 39},
                  {.value = "c", .partition = 39}});
  const std::vector<Watermarks> all = admin.AllWatermarks(topic, kPartitions);
  ASSERT_EQ(all.size(), kPartitions);
  for (int32_t partition = 0; partition < kPartitions; ++partition) {
    EXPECT_EQ(all[partition].low, 0);
    EXPECT_EQ(all[partition].high, partition == 39 ? 2 : partition == 2 ? 1 : 0);
  }
  EXPECT_EQ(admin.AllEnds(topic, 4, {.task = 0, .tasks = 2}), (std::vector<int64_t>{0, -1, 1, -1}));
  EXPECT_EQ(admin.AllEnds(topic, 1, {.task = 1, .tasks = 2}), std::vector<int64_t>{-1});
}

TEST(ProducerTest, PartitionsKeysAsJavaDoes) {
  const std::string topic = NewTopic("murmur2", 12);
  Produce(topic, {{.key = "21"}, {.key = "foobar"}, {.key = "abc"}});
  std::map<std::string, int32_t> partitions;
  for (const test::Record& record : ReadBack(topic)) partitions[*record.key] = record.partition;
  // From the hashes in Kafka's own tests: -973932308, -790332482 and 479470107.
  EXPECT_EQ(partitions, (std::map<std::string, int32_t>{{"21", 0}, {"foobar", 6}, {"abc", 3}}));
}

TEST(ProducerTest, ARecordThatIsRefusedIsAFailure) {
  const std::string compacted = NewTopic("refusing", 1, {{"cleanup.policy", "compact"}});
  EXPECT_THAT([&] { Produce(compacted, {{.value = "no key"}}); },
              ThrowsMessage<Failure>(HasSubstr(compacted)));

  Producer producer(Broker(), kBufferBytes);
  const std::string huge(kBufferBytes, 'x');
  EXPECT_THAT([&] { producer.Send(producer.Open(compacted), {.key = "k", .value = huge}); },
              ThrowsMessage<Failure>(HasSubstr("max.message.bytes")));
}

TEST(ConsumerTest, TellsNullFromEmptyAndThenTheEnd) {
  const std::string topic = NewTopic("nulls");
  const Instant time(1'700'000'000'123ms);
  Produce(topic, {{.value = "skipped"},
                  {.key = "k", .time = time},
                  {.key = std::string_view(), .value = std::string_view()},
                  {.value = "v"}});
  Consumer consumer(Broker(), topic);
  consumer.Assign(0, 1);
  EXPECT_EQ(consumer.Position(0), 1);

  Event event = consumer.Poll(kLongEnough);
  EXPECT_EQ(std::tuple(event.offset, event.key, event.value, event.time),
            std::tuple(1, "k", std::nullopt, time));
  event = consumer.Poll(kLongEnough);
  EXPECT_EQ(std::tuple(event.key, event.value), std::tuple("", ""));
  event = consumer.Poll(kLongEnough);
  EXPECT_EQ(std::tuple(event.key, event.value), std::tuple(std::nullopt, "v"));
  event = consumer.Poll(kLongEnough);
  EXPECT_EQ(std::tuple(event.kind, event.offset), std::tuple(Event::Kind::kEndOfPartition, 4));
}

TEST(ConsumerTest, AnOffsetThatIsNotThereIsAnEventOfItsOwn) {
  Consumer consumer(Broker(), NewTopic("range"));
  consumer.Assign(0, 7);
  const Event event = consumer.Poll(kLongEnough);
  EXPECT_EQ(std::tuple(event.kind, event.offset), std::tuple(Event::Kind::kOffsetOutOfRange, 7));
}

TEST(ConsumerTest, TakesOnAPartitionMadeLater) {
  const std::string topic = NewTopic("growing");
  Consumer consumer(Broker(), topic);
  consumer.Assign(0, Consumer::kBeginning);
  Admin(Broker()).GrowTo(topic, 2);
  Produce(topic, {{.value = "late", .partition = 1}});
  consumer.Assign(1, Consumer::kBeginning);
  EXPECT_EQ(NextRecord(consumer).value, "late");
}

TEST(ConsumerTest, ABacklogPassesThroughSmallBuffersInOrder) {
  constexpr int kRecords = 200'000;
  const std::string topic = NewTopic("backlog");
  Producer producer(Broker(), 0);
  const Producer::Topic handle = producer.Open(topic);
  for (int i = 0; i < kRecords; ++i) producer.Send(handle, {.value = std::to_string(i)});
  producer.Flush();

  Consumer consumer(Broker(), topic, 1 << 20);
  consumer.Assign(0, 0);
  for (int i = 0; i < kRecords; ++i) ASSERT_EQ(NextRecord(consumer).value, std::to_string(i));
}

TEST(TransactionTest, AFencedProducersRecordsAreNeverRead) {
  const std::string topic = NewTopic("fenced");
  TransactionalProducer first(Broker(), topic, kBufferBytes, {});
  ASSERT_TRUE(first.Fence({}));
  first.Begin();
  first.Send(first.Open(topic), {.value = "committed"});
  first.Commit();
  first.Begin();
  first.Deliver(first.Open(topic), {.value = "left open"});

  TransactionalProducer second(Broker(), topic, kBufferBytes, {});
  ASSERT_TRUE(second.Fence({}));
  EXPECT_THROW(first.Commit(), Interrupted);
  second.Begin();
  second.Send(second.Open(topic), {.value = "successor's"});
  second.Commit();

  EXPECT_THAT(ReadBack(topic), ElementsAre(Value("committed"), Value("successor's")));
}

TEST(TransactionTest, OneThatOutlivesItsTimeoutIsAborted) {
  const std::string topic = NewTopic("stalled");
  ClientOptions options = Broker();
  options.properties["transaction.timeout.ms"] = "1000";
  TransactionalProducer producer(options, topic, kBufferBytes, {});
  ASSERT_TRUE(producer.Fence({}));
  producer.Begin();
  producer.Deliver(producer.Open(topic), {.value = "too slow"});

  EXPECT_THAT(ReadBack(topic), testing::IsEmpty());
  EXPECT_THROW(producer.Commit(), Interrupted);
}

}  // namespace
}  // namespace tiermix::kafka
