#include "ingest/compaction_guard.h"

#include <absl/strings/match.h>
#include <absl/strings/numbers.h>

#include <algorithm>
#include <utility>

#include "ingest/bookmark_keys.h"
#include "kafka/holes.h"

namespace tiermix::ingest {
namespace {

using namespace std::chrono_literals;

// A reader that keeps up learns so only every second or two.
constexpr Duration kLeastRetention = 3s;
// A first read meets the holes of the topic's whole past, and must be able to get through them.
constexpr Duration kFirstRead = 24h;
// Enough to pay for a connection, and near enough that the reader follows within moments.
constexpr int64_t kOffsetsAhead = 250'000;

Duration RetentionOf(std::optional<kafka::TopicConfig> config, CompactionGuard::Stake stake) {
  const bool every_record = stake == CompactionGuard::Stake::kEveryRecord;
  // Unless it is told, it takes a topic to be of the kind that its records call for.
  if (!config) return every_record ? Duration::max() : kLeastRetention;
  if (!absl::StrContains((*config)["cleanup.policy"], "compact")) return Duration::max();
  int64_t ms = 0;
  if (every_record || !absl::SimpleAtoi((*config)["delete.retention.ms"], &ms)) {
    return kLeastRetention;
  }
  return std::max<Duration>(std::min(ms, INT64_MAX / 1000) * 1ms, kLeastRetention);
}

}  // namespace

CompactionGuard::CompactionGuard(const kafka::Admin& admin, std::string topic, Stake stake,
                                 const Bookmarks& stored, std::string_view key_prefix)
    : admin_(admin), topic_(std::move(topic)), stake_(stake) {
  std::optional<kafka::TopicConfig> config = admin_.ConfigOf(topic_);
  told_ = config.has_value();
  retention_ = stored_retention_ = RetentionOf(std::move(config), stake);
  ForEachBookmark(stored, key_prefix, [&](const std::string& key, const std::string& value) {
    const auto position = ParseBookmark<proto::TopicPosition>(key, value);
    first_read_ &= position.first_read();
    caught_up_ = std::min(caught_up_, Instant(Duration(position.caught_up_us())));
    if (position.retention_us() == 0) return;
    stored_retention_ = std::min(stored_retention_, Duration(position.retention_us()));
  });
  stored_time_ = caught_up_;
  stored_first_read_ = first_read_;
  patience_ = first_read_ ? std::max(retention_, kFirstRead) : stored_retention_;
}

std::optional<std::string> CompactionGuard::Objection(int32_t partition, int64_t begin, int64_t end,
                                                      int64_t known_end) {
  const auto index = static_cast<size_t>(partition);
  whole_to_.resize(std::max(whole_to_.size(), index + 1));
  if (end <= whole_to_[index] || Clock().Now() - caught_up_ <= patience_) return std::nullopt;

  const int64_t ahead = std::max(end, std::min(known_end, begin + kOffsetsAhead));
  const auto hole = kafka::FindHole(admin_.options(), topic_, partition, begin, ahead);
  whole_to_[index] = hole.value_or(ahead);
  if (end <= whole_to_[index]) return std::nullopt;
  if (stake_ == Stake::kEveryRecord) {
    return fmt::format(
        "the trade at offset {} was compacted away before it was read (a topic of trades without "
        "ids needs cleanup.policy=delete)",
        whole_to_[index]);
  }
  return fmt::format(
      "offset {} was compacted away before it was read, and {}, so a deletion may have gone unseen",
      whole_to_[index],
      told_
          ? fmt::format("the job has not been seen to catch up within the topic's "
                        "delete.retention.ms ({} s)",
                        patience_ / 1s)
          : "the topic's delete.retention.ms is unknown (granting this user DescribeConfigs on it "
            "may be enough to go on)");
}

void CompactionGuard::NoteCaughtUp(Instant time) {
  caught_up_ = std::max(caught_up_, time);
  patience_ = retention_;
  first_read_ = false;
}

bool CompactionGuard::TakeStep() {
  const bool first_read_ended = std::exchange(stored_first_read_, first_read_) != first_read_;
  if (!first_read_ended && caught_up_ - stored_time_ < stored_retention_ / 16) return false;
  stored_time_ = caught_up_;
  stored_retention_ = retention_;
  return true;
}

void CompactionGuard::Stamp(proto::TopicPosition& position) const {
  position.set_caught_up_us(stored_time_.time_since_epoch().count());
  position.set_first_read(stored_first_read_);
  if (told_ && stored_retention_ != kForever) position.set_retention_us(stored_retention_.count());
}

Bookmarks SellersCaughtUp(const Bookmarks& stored, Instant time) {
  Bookmarks changes;
  ForEachBookmark(stored, kSellerTopicKeys, [&](const std::string& key, const std::string& value) {
    auto position = ParseBookmark<proto::TopicPosition>(key, value);
    position.set_caught_up_us(time.time_since_epoch().count());
    position.clear_retention_us();
    position.clear_first_read();
    changes[key] = position.SerializeAsString();
  });
  return changes;
}

}  // namespace tiermix::ingest
