#include "kafka/consumer.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <climits>
#include <utility>
#include <vector>

#include "base/errors.h"
#include "kafka/client.h"

namespace tiermix::kafka {
namespace {

static_assert(Consumer::kBeginning == RD_KAFKA_OFFSET_BEGINNING);

// How a memory budget is spent. librdkafka stops fetching once its queue passes either limit, so
// the last fetch comes on top, unpacked.
struct QueueLimits {
  static constexpr size_t kOverheadBytes = 320;  // What it allocates for each queued record.

  explicit QueueLimits(size_t budget)
      : records(std::clamp<size_t>(budget * 3 / 8 / kOverheadBytes, 64, 10'000'000)),
        bytes(std::clamp<size_t>(budget / 4, 64 << 10, 1 << 30)),
        fetch_bytes(std::clamp<size_t>(budget / 32, 64 << 10, 8 << 20)) {}

  size_t records;
  size_t bytes;
  size_t fetch_bytes;
};

ClientSetup Setup(const QueueLimits& limits) {
  ClientSetup setup{
      .defaults = {{"queued.min.messages", std::to_string(limits.records)},
                   {"queued.max.messages.kbytes", std::to_string(limits.bytes >> 10)},
                   {"fetch.max.bytes", std::to_string(limits.fetch_bytes)},
                   {"max.partition.fetch.bytes", std::to_string(limits.fetch_bytes)},
                   // The end of a partition shows only after a fetch has waited in vain.
                   {"fetch.wait.max.ms", "100"},
                   {"fetch.error.backoff.ms", "100"}},
      .fixed = {{"auto.offset.reset", "error"},
                {"enable.auto.commit", "false"},
                {"enable.auto.offset.store", "false"},
                {"enable.partition.eof", "true"},
                {"isolation.level", "read_committed"},
                {"check.crcs", "true"},
                // Only a floor for fetch.max.bytes here. A larger record is still fetched.
                {"message.max.bytes", "65536"}}};
  constexpr int kFirstWithQueueBackoff = 0x02020000;  // 2.2.0
  if (rd_kafka_version() >= kFirstWithQueueBackoff)
    setup.defaults.emplace("fetch.queue.backoff.ms", "5");
  return setup;
}

std::optional<std::string_view> View(const void* data, size_t size) {
  if (data == nullptr) return std::nullopt;
  return std::string_view(static_cast<const char*>(data), size);
}

}  // namespace

// It uses librdkafka's simple consumer, which needs no group and so no coordinator.
class Consumer::Impl {
 public:
  Impl(const ClientOptions& options, std::string topic, size_t queue_bytes)
      : name_(std::move(topic)),
        limits_(queue_bytes),
        client_(options, Setup(limits_)),
        topic_(client_.OpenTopic(name_)),
        queue_(rd_kafka_queue_get_main(client_.get())),
        username_(client_.Property("sasl.username")),
        password_(client_.Property("sasl.password")) {}

  ~Impl() { Unassign(); }

  void Unassign() {
    message_.reset();
    for (const int32_t partition : std::exchange(assigned_, {}))
      rd_kafka_consume_stop(topic_.get(), partition);
  }

  void Assign(int32_t partition, int64_t offset) {
    const auto index = static_cast<size_t>(partition);
    // A partition that starts before its leader is known starts up to a second late.
    if (partition >= known_partitions_) {
      known_partitions_ = client_.Describe(topic_.get())->topics[0].partition_cnt;
    }
    if (rd_kafka_consume_start_queue(topic_.get(), partition, offset, queue_.get()) != 0) {
      client_.Fail(Reading(partition), rd_kafka_last_error());
    }
    assigned_.push_back(partition);
    next_.resize(std::max(next_.size(), index + 1));
    next_[index] = offset;
  }

  Event Poll(Duration wait) {
    const auto wait_ms = std::chrono::ceil<std::chrono::milliseconds>(wait).count();
    for (;;) {
      message_.reset(rd_kafka_consume_queue(
          queue_.get(), static_cast<int>(std::clamp<int64_t>(wait_ms, 0, INT_MAX))));
      if (!message_) return {};
      if (message_->err != RD_KAFKA_RESP_ERR_NO_ERROR) return FromError(*message_);
      KeepFetching(message_->len);

      // Some versions of librdkafka repeat records after a change of leader.
      int64_t& next = next_[static_cast<size_t>(message_->partition)];
      if (message_->offset < next) continue;
      next = message_->offset + 1;

      const int64_t time_ms = rd_kafka_message_timestamp(message_.get(), nullptr);
      return {Event::Kind::kRecord,
              message_->partition,
              message_->offset,
              View(message_->key, message_->key_len),
              View(message_->payload, message_->len),
              time_ms < 0 ? std::nullopt : std::optional(FromMillis(time_ms))};
    }
  }

  int64_t Position(int32_t partition) const {
    const PartitionList list(rd_kafka_topic_partition_list_new(1));
    const auto* entry = rd_kafka_topic_partition_list_add(list.get(), name_.c_str(), partition);
    rd_kafka_position(client_.get(), list.get());
    return std::max(entry->offset, next_.at(static_cast<size_t>(partition)));
  }

  int64_t FetchedEnd(int32_t partition) const {
    int64_t low = 0;
    int64_t high = RD_KAFKA_OFFSET_INVALID;
    rd_kafka_get_watermark_offsets(client_.get(), name_.c_str(), partition, &low, &high);
    return high;
  }

 private:
  // A record's timestamp is any number that its producer chose.
  static Instant FromMillis(int64_t time_ms) {
    return Instant(std::chrono::milliseconds(std::min(time_ms, INT64_MAX / 1000)));
  }

  Attempt Reading(int32_t partition) const {
    return {fmt::format("read kafka:{}[{}]", name_, partition), Acl("Read", "topic", name_)};
  }

  Event FromError(const rd_kafka_message_t& error) {
    if (error.err == RD_KAFKA_RESP_ERR__PARTITION_EOF) {
      int64_t& next = next_[static_cast<size_t>(error.partition)];
      next = std::max(next, error.offset);
      return {Event::Kind::kEndOfPartition, error.partition, next};
    }
    if (error.err == RD_KAFKA_RESP_ERR__AUTO_OFFSET_RESET && error.offset >= 0) {
      return {Event::Kind::kOffsetOutOfRange, error.partition, error.offset};
    }
    // These skip nothing. The last is librdkafka's guess after fetches that compaction left empty.
    if (error.err == RD_KAFKA_RESP_ERR__TRANSPORT || error.err == RD_KAFKA_RESP_ERR__TIMED_OUT ||
        error.err == RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE) {
      spdlog::warn("Kafka: {}", rd_kafka_message_errstr(&error));
      return {};
    }
    // librdkafka goes on after a damaged batch, so no other error may be passed over.
    client_.Fail(Reading(error.partition), error.err, rd_kafka_message_errstr(&error));
  }

  // Before 2.2, a broker's thread that finds the queue full sleeps for up to a second, however soon
  // it drains. So wake those threads each time an eighth of it has gone. Setting the credentials to
  // what they are is the one call that does that without waiting, or touching a partition.
  void KeepFetching(size_t record_bytes) {
    taken_bytes_ += record_bytes;
    if (++taken_records_ < limits_.records / 8 && taken_bytes_ < limits_.bytes / 8) return;
    taken_records_ = taken_bytes_ = 0;
    rd_kafka_sasl_set_credentials(client_.get(), username_.c_str(), password_.c_str());
  }

  std::string name_;
  QueueLimits limits_;
  Client client_;
  Owned<rd_kafka_topic_destroy> topic_;
  Owned<rd_kafka_queue_destroy> queue_;
  Owned<rd_kafka_message_destroy> message_;
  std::string username_;
  std::string password_;

  std::vector<int32_t> assigned_;
  std::vector<int64_t> next_;  // By partition.
  int32_t known_partitions_ = 0;
  size_t taken_records_ = 0;
  size_t taken_bytes_ = 0;
};

Consumer::Consumer(const ClientOptions& options, std::string topic, size_t queue_bytes)
    : impl_(std::make_unique<Impl>(options, std::move(topic), queue_bytes)) {}

Consumer::~Consumer() = default;

void Consumer::Assign(int32_t partition, int64_t offset) { impl_->Assign(partition, offset); }

void Consumer::Unassign() { impl_->Unassign(); }

Event Consumer::Poll(Duration wait) { return impl_->Poll(wait); }

int64_t Consumer::Position(int32_t partition) const { return impl_->Position(partition); }

int64_t Consumer::FetchedEnd(int32_t partition) const { return impl_->FetchedEnd(partition); }

}  // namespace tiermix::kafka
