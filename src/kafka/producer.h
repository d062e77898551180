#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "base/clock.h"
#include "kafka/client_options.h"

struct rd_kafka_message_s;  // NOLINT(readability-identifier-naming)
struct rd_kafka_topic_s;    // NOLINT(readability-identifier-naming)

namespace tiermix::kafka {

class Client;
struct ClientSetup;

struct Message {
  static constexpr int32_t kByKey = -1;  // As Java clients do: murmur2.

  std::optional<std::string_view> key;
  std::optional<std::string_view> value;  // None for a tombstone.
  int32_t partition = kByKey;
  std::optional<Instant> time;  // None for now.
};

// Where Java clients would put `key` in a topic of so many partitions.
int32_t PartitionOf(std::string_view key, int32_t partitions);

// An idempotent producer: each record is written once and in order, or a call throws. Thread-safe.
// Records that have not been flushed are dropped with it.
class Producer {
 public:
  // Lasts as long as its producer.
  using Topic = rd_kafka_topic_s*;

  static constexpr size_t kDefaultBufferBytes = size_t{64} << 20;

  // `buffer_bytes` is the memory for records not yet acknowledged, librdkafka's overhead included.
  explicit Producer(const ClientOptions& options, size_t buffer_bytes = kDefaultBufferBytes);
  ~Producer();

  // The topic must exist.
  Topic Open(const std::string& name);

  // Copies the message, waiting while the buffer is full. Throws if any record so far has failed:
  // Interrupted if the broker was away too long, or Failure if it refused.
  void Send(Topic topic, const Message& message);

  // Like Send for each, but with fewer locks and looks at the clock. They are stamped with the
  // present time, and no two may have the same key, as their order is not kept.
  void SendAll(Topic topic, std::span<const Message> messages);

  // Returns when the broker has every record sent. Throws like Send.
  void Flush();

  // The most that it takes in one record, framing included. A topic may take less.
  size_t max_record_bytes() const { return max_record_bytes_; }

  // Where the broker put a record.
  struct Delivery {
    int64_t offset = 0;
    std::optional<Instant> broker_time;  // If the topic has LogAppendTime.
  };

  // Sends, and flushes.
  Delivery Deliver(Topic topic, const Message& message);

 protected:
  // Adds to `setup`. Waits end in Interrupted once `abandon` is set.
  Producer(const ClientOptions& options, size_t buffer_bytes, ClientSetup setup,
           std::stop_token abandon);

  void ThrowIfFailed() const;
  Client& client() const { return *client_; }

 private:
  void Enqueue(Topic topic, const Message& message, bool tracked);
  void OnDelivery(const rd_kafka_message_s& message);

  std::unique_ptr<Client> client_;
  std::stop_token abandon_;
  size_t max_record_bytes_;
  std::atomic<uint32_t> sent_ = 0;

  mutable std::mutex mutex_;
  std::vector<Topic> topics_;
  Delivery tracked_;
  std::string failed_topic_;
  std::atomic<int> failure_ = 0;  // librdkafka's code for the first record that failed.
};

}  // namespace tiermix::kafka
