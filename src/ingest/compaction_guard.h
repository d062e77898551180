#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/clock.h"
#include "kafka/admin.h"
#include "model/batch.h"
#include "tiermix/bookmarks.pb.h"

namespace tiermix::ingest {

// A compacted topic drops a tombstone, and its key's records, no sooner than delete.retention.ms
// after it was written. So a deletion can have been missed only in an offset that compaction has
// emptied, by a reader that was last caught up longer ago than that. This keeps that time, and
// looks for such offsets.
class CompactionGuard {
 public:
  // What compaction must not take unread. Of trades without ids, every record counts.
  enum class Stake : uint8_t { kDeletions, kEveryRecord };

  // `stored` has the topic's positions under `key_prefix`, unless it is being read for the first
  // time. `admin` must outlive the guard.
  CompactionGuard(const kafka::Admin& admin, std::string topic, Stake stake,
                  const Bookmarks& stored, std::string_view key_prefix);

  // Before the reader skips from `begin` to `end`, in a partition known to reach `known_end`: why
  // it must not, if so. Throws Interrupted if the broker does not answer.
  std::optional<std::string> Objection(int32_t partition, int64_t begin, int64_t end,
                                       int64_t known_end);

  // The reader has all that the topic held at `time`.
  void NoteCaughtUp(Instant time);

  // What is stored follows the true time in steps. Returns whether it has made one.
  bool TakeStep();
  void Stamp(proto::TopicPosition& position) const;

 private:
  static constexpr Duration kForever = Duration::max();

  const kafka::Admin& admin_;
  std::string topic_;
  Stake stake_;
  bool told_ = false;  // The topic's settings.
  Duration retention_ = kForever;
  Instant caught_up_ = Clock().Now();
  Duration patience_ = kForever;  // From then on.
  bool first_read_ = true;
  bool stored_first_read_ = true;
  Instant stored_time_;
  Duration stored_retention_ = kForever;
  std::vector<int64_t> whole_to_;  // By partition: how far it was last found to have no hole.
};

// The changes that say that the seller topics' deletions up to `time` have been applied, as they
// have after a whole table of that time.
Bookmarks SellersCaughtUp(const Bookmarks& stored, Instant time);

}  // namespace tiermix::ingest
