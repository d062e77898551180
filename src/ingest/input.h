#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/clock.h"
#include "model/batch.h"

namespace tiermix {

// Where a topic's partitions ended, the last time that a broker said.
struct TopicEnds {
  std::string topic;
  std::vector<int64_t> ends;  // Negative for a partition that another task reads.
  Duration asked_at{};        // By Clock::Uptime.
};

// What a run has read so far.
struct InputStats {
  uint64_t trades = 0;          // Handed on in batches.
  uint64_t seller_records = 0;  // Likewise.
  uint64_t counted_before = 0;  // Trades that the ledger says an earlier run counted.
  uint64_t left_out = 0;        // Outside --as-of, trades.from or trades.until.
  uint64_t bytes = 0;
  std::optional<double> fraction_read;  // Where the input has a known end.
  bool reading_trade_files = false;
  bool sources_ended = false;
  std::vector<TopicEnds> topics;
};

// All of a run's sources, decoded. The engine sees this and nothing of formats or brokers.
class Input {
 public:
  enum class Status : uint8_t {
    kLoadingSellers,  // No trade is read until every seller record there was at the start has been.
    kBacklogged,      // More is waiting.
    kCaughtUp,        // More may come.
    kEnded,
  };

  virtual ~Input() = default;

  // Replaces the contents of `batch` with the next records, waiting at most `wait` for the first.
  // Returns how things stand after them. A call that leaves kLoadingSellers brings no trades.
  virtual Status Read(Batch& batch, Duration wait) = 0;

  // The bookmarks changed since the last call. They account for exactly the batches read so far.
  virtual Bookmarks TakeBookmarks() = 0;

  // Nothing more will be read, so the next bookmarks include what was not worth a flush of its own.
  virtual void Finish() {}

  // Where each topic partition stands after the batches read so far.
  virtual std::vector<TopicOffset> Offsets() const = 0;

  virtual InputStats stats() const = 0;
};

// The parcels that other tasks have committed for this one, each sender's in order.
class Inbox {
 public:
  virtual ~Inbox() = default;

  // Replaces `parcels`, which last until the next call, waiting at most `wait` for the first.
  // Returns whether more are waiting.
  virtual bool Read(std::vector<std::string_view>& parcels, Duration wait) = 0;
  virtual void TakeBookmarks(Bookmarks& changes) = 0;
  virtual void AddOffsets(std::vector<TopicOffset>& offsets) const = 0;
  virtual TopicEnds ends() const = 0;
};

}  // namespace tiermix
