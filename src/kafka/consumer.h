#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/clock.h"
#include "kafka/client_options.h"

namespace tiermix::kafka {

// What one poll brought. The views last until the next poll.
struct Event {
  enum class Kind : uint8_t {
    kNone,  // Nothing came in time.
    kRecord,
    kEndOfPartition,    // All that is committed has been read. `offset` is the next to read.
    kOffsetOutOfRange,  // The broker does not have `offset`. The partition is read no further.
  };

  Kind kind = Kind::kNone;
  int32_t partition = 0;
  int64_t offset = 0;
  std::optional<std::string_view> key;
  std::optional<std::string_view> value;  // None for a tombstone.
  std::optional<Instant> time;
};

// Reads one topic's committed records from explicit offsets, checking their CRCs. It joins no group
// and commits nothing. Each partition's records come once and in order, and an outage only delays
// them. Not thread-safe.
class Consumer {
 public:
  // An offset that stands for the first one that retention has left.
  static constexpr int64_t kBeginning = -2;
  static constexpr size_t kDefaultQueueBytes = size_t{32} << 20;

  // `queue_bytes` is the memory for records fetched ahead, librdkafka's overhead included.
  Consumer(const ClientOptions& options, std::string topic,
           size_t queue_bytes = kDefaultQueueBytes);
  ~Consumer();

  // Starts to read one more partition, at any time. Throws Interrupted if no broker answers.
  void Assign(int32_t partition, int64_t offset);

  // Stops reading every partition, and keeps the connections.
  void Unassign();

  // Waits at most `wait` for an event. Throws Failure for what waiting cannot cure: a deleted
  // topic, refused access or a corrupt batch.
  Event Poll(Duration wait);

  // The next offset to read in an assigned partition. It passes the transaction markers that have
  // been polled over, which hold no record. Costs about a microsecond.
  int64_t Position(int32_t partition) const;

  // Where the last fetch said that a partition ends, counting what waits behind an open
  // transaction. Negative before the first. It asks no broker.
  int64_t FetchedEnd(int32_t partition) const;

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace tiermix::kafka
