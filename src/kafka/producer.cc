#include "kafka/producer.h"

#include <algorithm>
#include <utility>

#include "base/errors.h"
#include "kafka/client.h"

namespace tiermix::kafka {
namespace {

using namespace std::chrono_literals;

static_assert(Message::kByKey == RD_KAFKA_PARTITION_UA);

// What librdkafka allocates for a record besides its value, with a short key.
constexpr size_t kOverheadBytes = 256;
// Keeps the memory of acknowledged records coming back while it is still in the cache.
constexpr uint32_t kPollEvery = 1024;

ClientSetup Complete(ClientSetup setup, size_t buffer_bytes,
                     std::function<void(const rd_kafka_message_t&)> on_delivery) {
  // The rest of the budget is for requests in flight.
  const size_t value_bytes = std::clamp<size_t>(buffer_bytes / 2, 2 << 20, 1 << 29);
  const size_t records = std::clamp<size_t>(buffer_bytes / 3 / kOverheadBytes, 1000, 10'000'000);
  setup.type = RD_KAFKA_PRODUCER;
  setup.defaults.insert({{"queue.buffering.max.kbytes", std::to_string(value_bytes >> 10)},
                         {"queue.buffering.max.messages", std::to_string(records)},
                         {"message.max.bytes", std::to_string(value_bytes)},
                         {"compression.codec", "lz4"}});
  setup.fixed.insert({{"enable.idempotence", "true"}, {"partitioner", "murmur2_random"}});
  setup.on_delivery = std::move(on_delivery);
  return setup;
}

// To librdkafka a null pointer is a null key or value, and an empty view may hold one.
void* Data(std::optional<std::string_view> bytes) {
  return bytes ? const_cast<char*>(bytes->empty() ? "" : bytes->data()) : nullptr;
}

size_t Size(std::optional<std::string_view> bytes) { return bytes ? bytes->size() : 0; }

}  // namespace

int32_t PartitionOf(std::string_view key, int32_t partitions) {
  return rd_kafka_msg_partitioner_murmur2(nullptr, key.data(), key.size(), partitions, nullptr,
                                          nullptr);
}

Producer::Producer(const ClientOptions& options, size_t buffer_bytes)
    : Producer(options, buffer_bytes, {.defaults = {{"message.timeout.ms", "60000"}}}, {}) {}

Producer::Producer(const ClientOptions& options, size_t buffer_bytes, ClientSetup setup,
                   std::stop_token abandon)
    : client_(std::make_unique<Client>(
          options, Complete(std::move(setup), buffer_bytes,
                            [this](const rd_kafka_message_t& message) { OnDelivery(message); }))),
      abandon_(std::move(abandon)),
      max_record_bytes_(
          std::min(std::stoul(client_->Property("message.max.bytes")),
                   std::stoul(client_->Property("queue.buffering.max.kbytes")) << 10)) {}

Producer::~Producer() {
  for (const Topic topic : topics_) rd_kafka_topic_destroy(topic);
}

Producer::Topic Producer::Open(const std::string& name) {
  auto topic = client_->OpenTopic(name);
  // Otherwise the first record can wait a second for its partition's leader to be looked up.
  const rd_kafka_resp_err_t code = client_->Describe(topic.get())->topics[0].err;
  if (code != RD_KAFKA_RESP_ERR_NO_ERROR) client_->Fail(WriteTo(name), code);
  const std::scoped_lock lock(mutex_);
  return topics_.emplace_back(topic.release());
}

void Producer::Send(Topic topic, const Message& message) {
  Enqueue(topic, message, false);
  if (sent_.fetch_add(1, std::memory_order_relaxed) % kPollEvery == 0) {
    rd_kafka_poll(client_->get(), 0);
  }
}

void Producer::SendAll(Topic topic, std::span<const Message> messages) {
  ThrowIfFailed();
  std::vector<rd_kafka_message_t> batch;
  batch.reserve(messages.size());
  for (const Message& message : messages) {
    batch.push_back({.partition = message.partition,
                     .payload = Data(message.value),
                     .len = Size(message.value),
                     .key = Data(message.key),
                     .key_len = Size(message.key)});
  }
  rd_kafka_produce_batch(topic, Message::kByKey, RD_KAFKA_MSG_F_COPY | RD_KAFKA_MSG_F_PARTITION,
                         batch.data(), static_cast<int>(batch.size()));
  // Alone, each that was refused waits for room, or says why it cannot go.
  for (size_t i = 0; i < batch.size(); ++i) {
    if (batch[i].err != RD_KAFKA_RESP_ERR_NO_ERROR) Enqueue(topic, messages[i], false);
  }
  rd_kafka_poll(client_->get(), 0);
}

void Producer::Flush() {
  constexpr int kSliceMs = 100;
  // It ends: message.timeout.ms fails each record in the end.
  while (rd_kafka_flush(client_->get(), kSliceMs) != RD_KAFKA_RESP_ERR_NO_ERROR) ThrowIfFailed();
  ThrowIfFailed();
}

Producer::Delivery Producer::Deliver(Topic topic, const Message& message) {
  Enqueue(topic, message, true);
  Flush();
  const std::scoped_lock lock(mutex_);
  return tracked_;
}

void Producer::Enqueue(Topic topic, const Message& message, bool tracked) {
  const size_t key_bytes = Size(message.key);
  const size_t value_bytes = Size(message.value);
  const int64_t time_ms = message.time ? message.time->time_since_epoch() / 1ms : 0;
  for (;;) {
    ThrowIfFailed();
    // A record refused here does not fail its transaction, so the result must be looked at.
    rd_kafka_resp_err_t code = rd_kafka_producev(
        client_->get(), RD_KAFKA_VTYPE_RKT, topic, RD_KAFKA_VTYPE_PARTITION, message.partition,
        RD_KAFKA_VTYPE_MSGFLAGS, RD_KAFKA_MSG_F_COPY, RD_KAFKA_VTYPE_KEY, Data(message.key),
        key_bytes, RD_KAFKA_VTYPE_VALUE, Data(message.value), value_bytes, RD_KAFKA_VTYPE_TIMESTAMP,
        time_ms, RD_KAFKA_VTYPE_OPAQUE, tracked ? this : nullptr, RD_KAFKA_VTYPE_END);
    if (code == RD_KAFKA_RESP_ERR_NO_ERROR) return;
    // No wait would make room for it.
    if (value_bytes > max_record_bytes_) code = RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE;
    rd_kafka_poll(client_->get(), 1);
    if (code == RD_KAFKA_RESP_ERR__QUEUE_FULL) continue;
    ThrowIfFailed();  // An earlier record's failure is the cause of this one's.
    client_->Fail(WriteTo(rd_kafka_topic_name(topic)), code);
  }
}

void Producer::OnDelivery(const rd_kafka_message_t& message) {
  if (message.err != RD_KAFKA_RESP_ERR_NO_ERROR) {
    const std::scoped_lock lock(mutex_);
    // Records are purged because of some other failure, which says more.
    if (failure_ != 0 && failure_ != RD_KAFKA_RESP_ERR__PURGE_QUEUE) return;
    failed_topic_ = rd_kafka_topic_name(message.rkt);
    failure_ = message.err;
  } else if (message._private != nullptr) {
    rd_kafka_timestamp_type_t type = RD_KAFKA_TIMESTAMP_NOT_AVAILABLE;
    const Instant time(rd_kafka_message_timestamp(&message, &type) * 1ms);
    // The mock cluster stamps every record with a moment in 1970.
    const bool real = type == RD_KAFKA_TIMESTAMP_LOG_APPEND_TIME && time > Instant(24h);
    const std::scoped_lock lock(mutex_);
    tracked_ = {message.offset, real ? std::optional(time) : std::nullopt};
  }
}

void Producer::ThrowIfFailed() const {
  if (abandon_.stop_requested()) {
    throw Interrupted("Gave up on a transaction, since this process no longer holds the task.");
  }
  if (failure_ == 0) return;
  const std::scoped_lock lock(mutex_);
  const bool fatal = rd_kafka_fatal_error(client_->get(), nullptr, 0) != RD_KAFKA_RESP_ERR_NO_ERROR;
  client_->Fail(WriteTo(failed_topic_), fatal ? RD_KAFKA_RESP_ERR__FATAL
                                              : static_cast<rd_kafka_resp_err_t>(failure_.load()));
}

}  // namespace tiermix::kafka
