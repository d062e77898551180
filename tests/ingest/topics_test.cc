// Topics, on a real broker.
#include "ingest/ingest_fixture.h"
#include "ingest/job_bookmarks.h"
#include "kafka/mock_cluster.h"
#include "kafka/transactional_producer.h"
#include "support/broker.h"

namespace tiermix::test {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::IsEmpty;
using testing::SizeIs;
using Status = Input::Status;

std::string TradeJson(int buyer, std::string_view day = "2026-01-05") {
  return fmt::format(R"({{"buyer_id":{},"seller_id":"s","ts":"{}"}})", buyer, day);
}

void ProduceTrades(const std::string& topic, int begin, int end, int32_t partition = 0) {
  Lines values;
  for (int buyer = begin; buyer < end; ++buyer) values.push_back(TradeJson(buyer));
  std::vector<kafka::Message> messages;
  for (const std::string& value : values)
    messages.push_back({.value = value, .partition = partition});
  Produce(topic, messages);
}

class TopicsTest : public IngestTest {
 protected:
  TopicsTest() {
    kafka_ = Broker();
    keep_ledger_ = true;
    options_.until_end = true;
  }

  static std::string Follow(StreamOptions& stream, int32_t partitions = 1) {
    std::string topic = NewTopic("ingest", partitions);
    stream.sources.push_back("kafka:" + topic);
    return topic;
  }

  // As if `topic` had been deleted, and `other` made in its place.
  void PassOff(const std::string& other, const std::string& topic) {
    Bookmarks moved;
    for (const auto& [key, value] : bookmarks_) {
      moved[std::string(key).replace(key.find(topic), topic.size(), other)] = value;
    }
    bookmarks_ = moved;
    options_.trades.sources = {"kafka:" + other};
  }

  template <typename Done>
  void StepUntil(Input& input, Received& got, Done done) {
    const auto deadline = std::chrono::steady_clock::now() + 30s;
    while (!done(Step(input, got))) ASSERT_LT(std::chrono::steady_clock::now(), deadline);
  }
};

TEST_F(TopicsTest, EndsAtWhatTheTopicHeldAndGoesOnFromThere) {
  const std::string topic = Follow(options_.trades, 3);
  ProduceTrades(topic, 0, 50'000, 0);
  ProduceTrades(topic, 50'000, 50'010, 2);
  const auto input = Open();
  ProduceTrades(topic, 60'000, 60'005, 2);
  Received got;
  StepUntil(*input, got, [](Status status) {
    EXPECT_NE(status, Status::kCaughtUp);
    return status == Status::kEnded;
  });
  EXPECT_EQ(std::set(got.trades.begin(), got.trades.end()).size(), 50'010);
  EXPECT_EQ(got.stats.trades, 50'010);
  EXPECT_EQ(got.stats.fraction_read, 1);
  const auto at = [](int64_t offset) { return testing::Field(&TopicOffset::offset, offset); };
  EXPECT_THAT(StoredOffsets(bookmarks_), ElementsAre(at(50'000), at(0), at(10)));
  EXPECT_THAT(input->Offsets(), ElementsAre(at(50'000), at(0), at(10)));

  EXPECT_THAT(ReadAll().trades, SizeIs(5));
  EXPECT_THAT(ReadAll().trades, IsEmpty());
}

TEST_F(TopicsTest, PassesAbortedRecordsAndEndsAfterAMarker) {
  const std::string topic = Follow(options_.trades);
  const std::string id = UniqueName("ingest");
  for (const int buyer : {1, 2, 3, 4}) {
    kafka::TransactionalProducer producer(kafka_, id, 1 << 20, {});
    producer.Fence({});  // Aborts what the one before left open.
    if (buyer == 4) break;
    producer.Begin();
    producer.Send(producer.Open(topic), {.value = TradeJson(buyer)});
    producer.Flush();
    if (buyer == 2) producer.Commit();
  }
  ASSERT_TRUE(Eventually([&] { return kafka::Admin(kafka_).WatermarksOf(topic, 0).high == 6; }));
  EXPECT_THAT(ReadAll().trades, ElementsAre("2 s 2026-01-05 1 0"));
  EXPECT_EQ(StoredOffsets(bookmarks_).at(0).offset, 6);
  EXPECT_THAT(ReadAll().trades, IsEmpty());
}

// A real broker takes minutes to apply retention. The mock keeps a partition's last 5 MiB.
TEST_F(TopicsTest, RecordsLostToRetentionStopTheRun) {
  kafka::MockCluster cluster;
  cluster.CreateTopic("trades", 1);
  kafka_ = cluster.client_options();
  kafka_.properties["compression.type"] = "none";
  options_.trades.sources = {"kafka:trades"};
  Produce("trades", {{.value = TradeJson(1)}}, kafka_);
  EXPECT_THAT(ReadAll().trades, SizeIs(1));
  const std::string padded = TradeJson(2) + std::string(500'000, ' ');
  Produce("trades", std::vector(20, kafka::Message{.value = padded}), kafka_);
  EXPECT_THAT([&] { ReadAll(); }, FailsWith<Failure>("kafka:trades[0]", "retention", "--state"));
  bookmarks_.clear();
  EXPECT_THAT(ReadAll().trades, testing::Not(IsEmpty()));
}

TEST_F(TopicsTest, FollowsBothStreamsSellersFirstAndFindsNewPartitions) {
  options_.until_end = false;
  const std::string trades = Follow(options_.trades);
  const std::string sellers = Follow(options_.sellers);
  ProduceTrades(trades, 0, 1);
  Produce(sellers, {{.value = R"({"seller_id":"s","sale_level":1})"}});
  const auto input = Open();
  Received got;
  StepUntil(*input, got, [](Status status) { return status != Status::kLoadingSellers; });
  EXPECT_THAT(got.sellers, SizeIs(1));
  EXPECT_THAT(got.trades, IsEmpty());
  StepUntil(*input, got,
            [&](Status status) { return status == Status::kCaughtUp && !got.trades.empty(); });

  Batch batch;
  EXPECT_EQ(input->Read(batch, 300ms), Status::kCaughtUp);
  EXPECT_THAT(input->TakeBookmarks(), IsEmpty());

  kafka::Admin(kafka_).GrowTo(trades, 2);
  ProduceTrades(trades, 1, 2, 1);
  Produce(sellers, {{.value = R"({"seller_id":"s","sale_level":2})"}});
  StepUntil(*input, got, [&](Status) { return got.trades.size() == 2 && got.sellers.size() == 2; });
}

TEST_F(TopicsTest, KeysTimestampsAndTombstones) {
  options_.sellers.fields.seller = {"@key", true};
  options_.sellers.fields.time = {"@timestamp", true};
  const std::string topic = Follow(options_.sellers);
  Produce(topic, {{.key = "7", .value = R"({"sale_level":1})", .time = Instant(1767600000s)},
                  {.key = "7"},
                  {.key = R"("shop")"},
                  {.key = R"({"id": 8})"},
                  {.key = std::string_view("\0\0\0\7", 4)},
                  {.key = "9", .value = "{"}});
  const Received got = ReadAll();
  EXPECT_THAT(got.sellers, ElementsAre("7 1 2026-01-05T08:00:00+00:00", "7 -", "shop -", "8 -"));
  EXPECT_THAT(got.rejects,
              ElementsAre("kafka:" + topic + "[0]@4 bad_id", "kafka:" + topic + "[0]@5 malformed"));
  EXPECT_EQ(got.rejected.at(1).key, "9");
  EXPECT_EQ(got.rejected.at(1).bytes, "{");
}

TEST_F(TopicsTest, AnAbsentSellerIsNullOnlyOnceTheFieldIsKnown) {
  const std::string topic = Follow(options_.trades);
  const kafka::Message without{.value = R"({"buyer_id":1,"shop":2,"ts":20260105})"};
  Produce(topic, {without});
  EXPECT_THAT(ReadAll().rejected.at(0).message, testing::HasSubstr("trades.fields.seller"));
  ProduceTrades(topic, 0, 1);
  ReadAll();
  Produce(topic, {without});
  EXPECT_THAT(ReadAll().trades, ElementsAre("1 - 2026-01-05 1 0"));
}

TEST_F(TopicsTest, ReadsCsvByListedColumns) {
  options_.trades = {.format = InputFormat::kCsv, .columns = {"ts", "buyer_id", "seller_id"}};
  Produce(Follow(options_.trades), {{.value = "20260105,a,\"s\"\n"}});
  EXPECT_THAT(ReadAll().trades, ElementsAre("a s 2026-01-05 1 0"));
}

TEST_F(TopicsTest, AMissingTopicIsNamed) {
  options_.trades.sources = {"kafka:" + UniqueName("absent")};
  EXPECT_THAT([&] { Open(); }, FailsWith<UsageError>("absent", "--trades"));
}

TEST_F(TopicsTest, ARecreatedTopicStopsTheRun) {
  const std::string topic = Follow(options_.trades);
  ProduceTrades(topic, 0, 3);
  ReadAll();
  const std::string other = NewTopic("ingest");
  PassOff(other, topic);
  EXPECT_THAT([&] { ReadAll(); }, FailsWith<Failure>("ends at offset 0", "--state"));
  ProduceTrades(other, 10, 13);
  EXPECT_THAT([&] { ReadAll(); }, FailsWith<Failure>("another record"));
  PassOff(UniqueName("absent"), other);
  EXPECT_THAT([&] { ReadAll(); }, FailsWith<Failure>("no longer exists"));
}

TEST_F(TopicsTest, FollowingAfterABackfillNeedsACutAndRemembersIt) {
  ReadTrades("t.jsonl", TradeJson(1, "2026-01-01"));
  options_.trades.sources.clear();
  const std::string topic = Follow(options_.trades);
  const std::string early = TradeJson(1, "2026-01-01");
  Produce(topic, {{.value = early}});
  ProduceTrades(topic, 2, 3);
  EXPECT_THAT([&] { Open(); }, FailsWith<UsageError>("trades.from"));
  options_.from = "2026-01-02";
  EXPECT_THAT(ReadAll().trades, ElementsAre("2 s 2026-01-05 1 0"));

  options_.from.clear();
  Produce(topic, {{.value = early}});
  ProduceTrades(topic, 3, 4);
  EXPECT_THAT(ReadAll().trades, ElementsAre("3 s 2026-01-05 1 0"));
}

TEST_F(TopicsTest, FilesBesideATopicMeetItAtTheCut) {
  const Lines both = {TradeJson(1, "2026-01-01"), TradeJson(2, "2026-01-02")};
  Write("t.jsonl", both[0] + '\n' + both[1]);
  Produce(Follow(options_.trades), {{.value = both[0]}, {.value = both[1]}});
  options_.trades.sources.emplace_back("t.jsonl");
  EXPECT_THAT([&] { Open(); }, FailsWith<UsageError>("trades.from"));
  options_.from = "2026-01-02";
  EXPECT_THAT(ReadAll().trades, ElementsAre("1 s 2026-01-01 1 0", "2 s 2026-01-02 1 0"));
}

TEST_F(TopicsTest, ASellerFileDoesNotUndoItsTopicOnARestart) {
  EXPECT_THAT(ReadSellers("s.csv", "seller_id,sale_level\ns,1\n").sellers, SizeIs(1));
  Produce(Follow(options_.sellers), {{.value = R"({"seller_id":"s","sale_level":2})"}});
  EXPECT_THAT(ReadAll().sellers, ElementsAre("s 1", "s 2"));
  EXPECT_THAT(ReadAll().sellers, IsEmpty());
}

}  // namespace
}  // namespace tiermix::test
