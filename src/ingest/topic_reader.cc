#include "ingest/topic_reader.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <utility>

#include "ingest/bookmark_keys.h"
#include "ingest/field.h"
#include "ingest/fingerprint.h"
#include "tiermix/bookmarks.pb.h"

namespace tiermix::ingest {
namespace {

using Kind = kafka::Event::Kind;

constexpr std::string_view kRecreated = "so the topic has been recreated or truncated";

std::string KeyPrefix(std::string_view stream, std::string_view topic) {
  return fmt::format("{}{}/{}/", kTopicKeys, stream, topic);
}

// Stored, so frozen.
uint64_t HashMessage(std::string_view key, std::string_view value, std::optional<Instant> time) {
  return HashRecord(value, HashRecord(key, time.value_or(Instant()).time_since_epoch().count()));
}

// A record ends a fetch at once, so a long wait only spares an idle job its requests, each of which
// names every partition (bench/everything).
kafka::ClientOptions ForFollowing(kafka::ClientOptions options) {
  options.properties.emplace("fetch.wait.max.ms", "300");
  return options;
}

}  // namespace

bool TopicReader::IsFollowed(const Bookmarks& bookmarks, std::string_view stream,
                             std::string_view topic) {
  return AnyBookmark(bookmarks, KeyPrefix(stream, topic));
}

void TopicReader::FailForNoTopic(const kafka::ClientOptions& kafka, std::string_view stream,
                                 std::string_view topic) {
  throw UsageError("{} has no topic \"{}\" to read the {} from. Create it, or correct --{}.",
                   kafka.brokers, topic, stream, stream);
}

TopicReader::TopicReader(std::string_view stream, std::string topic, Share share, bool until_end,
                         size_t queue_bytes, SchemaGate gate, const InputContext& context)
    : sellers_(stream == "sellers"),
      key_prefix_(KeyPrefix(stream, topic)),
      topic_(std::move(topic)),
      share_(share),
      until_end_(until_end),
      kafka_(until_end ? context.kafka : ForFollowing(context.kafka)),
      queue_bytes_(queue_bytes),
      admin_(kafka_),
      consumer_(std::in_place, kafka_, topic_, queue_bytes),
      gate_(std::move(gate)) {
  const Bookmarks& stored = context.bookmarks;
  const bool followed = IsFollowed(stored, stream, topic_);
  const int32_t count = admin_.Partitions(topic_).value_or(0);
  if (count == 0 && !followed) FailForNoTopic(kafka_, stream, topic_);
  CheckNoneIsGone(count, stored);
  for (const kafka::Watermarks held : admin_.AllWatermarks(topic_, count, share_)) {
    const auto index = static_cast<int32_t>(partitions_.size());
    first_ends_.ends.push_back(held.high);
    if (!share_.Reads(index)) {
      partitions_.emplace_back();
      continue;
    }
    const auto bookmark = stored.find(BookmarkKey(index));
    // A new topic starts with what it has left, but a new partition of a followed one must be
    // whole.
    Partition partition{.next = followed ? 0 : held.low, .changed = true};
    if (bookmark != stored.end()) partition = Restore(index, bookmark->second);
    partition.first_end = partition.older_end = partition.newer_end = partition.goal = held.high;
    partitions_.push_back(partition);
    Start(index, held);
  }
  offsets_to_load_ = offsets_left();
  if (!until_end) watcher_.emplace(admin_, share_, first_ends_);
}

void TopicReader::GuardCompaction(CompactionGuard::Stake stake, const Bookmarks& stored) {
  guard_.emplace(admin_, topic_, stake, stored, key_prefix_);
  NoteGoals();
}

void TopicReader::CheckNoneIsGone(int32_t partitions, const Bookmarks& stored) const {
  ForEachBookmark(stored, key_prefix_, [&](const std::string& key, const std::string& value) {
    const int32_t partition = ParseBookmark<proto::TopicPosition>(key, value).partition();
    if (partition < partitions) return;
    FailForLostHistory(partition,
                       "it no longer exists, so the topic has been deleted or recreated");
  });
}

TopicReader::Partition TopicReader::Restore(int32_t index, const std::string& bookmark) {
  const auto position = ParseBookmark<proto::TopicPosition>(BookmarkKey(index), bookmark);
  has_nullable_field_ |= position.has_nullable_field();
  Partition partition{.next = position.next_offset(), .last_hash = position.last_hash()};
  if (position.has_last_offset()) partition.last = position.last_offset();
  return partition;
}

void TopicReader::Start(int32_t index, kafka::Watermarks held) {
  Partition& partition = partitions_[index];
  if (partition.next < held.low) {
    FailForLostHistory(index, fmt::format("offsets {} to {} were deleted before they were read "
                                          "(the topic's retention may be too short)",
                                          partition.next, held.low - 1));
  }
  if (partition.next > held.high) {
    FailForLostHistory(index, fmt::format("it ends at offset {}, but {} had been reached, {}",
                                          held.high, partition.next, kRecreated));
  }
  partition.checking_last = partition.last && *partition.last >= held.low;
  consumer_->Assign(index, partition.checking_last ? *partition.last : partition.next);
}

// Fetching by offset does not notice a topic that was recreated and filled past that offset during
// a lapse, so the checks of a start are made again.
void TopicReader::StartAgain() {
  try {
    consumer_.emplace(kafka_, topic_, queue_bytes_);
    const auto count = static_cast<int32_t>(partitions_.size());
    const std::vector<kafka::Watermarks> held = admin_.AllWatermarks(topic_, count, share_);
    for (int32_t index = 0; index < count; ++index) {
      if (share_.Reads(index)) Start(index, held[index]);
    }
    watcher_->TakeLapse();
  } catch (const Interrupted&) {
    consumer_.reset();
  }
}

// The watcher's ends stop at an open transaction, and so would hide all that it holds up.
TopicEnds TopicReader::ends() const {
  if (!watcher_) return first_ends_;
  TopicEnds newest = watcher_->newest();
  if (!consumer_) return newest;
  for (int32_t index = 0; int64_t& end : newest.ends) {
    end = std::max(end, consumer_->FetchedEnd(index++));
  }
  return newest;
}

void TopicReader::Refresh() {
  if (!consumer_) StartAgain();
  const auto answer = consumer_ && watcher_ ? watcher_->TakeAnswer() : std::nullopt;
  if (!answer) return;
  for (size_t index = 0; index < answer->ends.size(); ++index) {
    if (!share_.Reads(static_cast<int32_t>(index))) {
      partitions_.resize(std::max(partitions_.size(), index + 1));
      continue;
    }
    if (index == partitions_.size()) {
      try {
        consumer_->Assign(static_cast<int32_t>(index), 0);
      } catch (const Interrupted&) {
        return;  // The watcher will report it again.
      }
      spdlog::info("kafka:{} has a new partition, {}", topic_, index);
      partitions_.push_back({.changed = true});
    }
    Partition& partition = partitions_[index];
    partition.older_end = std::exchange(partition.newer_end, answer->ends[index]);
  }
  if (goal_time_) return;
  goal_time_ = answer->asked_at;
  for (Partition& partition : partitions_) partition.goal = partition.newer_end;
}

void TopicReader::NoteGoals() {
  const auto reached = [](const Partition& partition) { return partition.next >= partition.goal; };
  if (!guard_ || !goal_time_ || !std::ranges::all_of(partitions_, reached)) return;
  guard_->NoteCaughtUp(*std::exchange(goal_time_, std::nullopt));
}

bool TopicReader::Fill(TopicRecords& out, size_t max_records, size_t max_bytes, Duration wait) {
  out.records.clear();
  out.bytes.Clear();
  if (!consumer_) return false;
  constexpr size_t kPollsPerCheck = 64;
  bool drained = false;
  for (size_t polls = 0; polls < max_records && out.bytes.size() < max_bytes; ++polls) {
    const Duration patience = std::exchange(wait, Duration(0));
    const kafka::Event event = held_ ? *std::exchange(held_, {}) : consumer_->Poll(patience);
    drained = event.kind == Kind::kNone;
    if (drained) break;
    if (polls % kPollsPerCheck == 0 && watcher_ && watcher_->TakeLapse()) {
      consumer_.reset();
      break;
    }
    if (!MayTake(event, patience)) {
      held_ = event;
      break;
    }
    Take(event, out);
  }
  out.bytes.Room(kRecordPadding);

  for (const TopicRecords::Record& record : out.records) {
    Partition& partition = partitions_[record.partition];
    if (record.offset != partition.last) continue;
    partition.last_hash = HashMessage(out.Key(record), out.Value(record), record.time);
  }
  // Transaction markers take offsets, and may be all that is left before the end.
  for (int32_t index = 0; Partition & partition : partitions_) {
    if (drained && !partition.loaded()) {
      const int64_t position = consumer_->Position(index);
      if (MaySkipTo(index, position)) MoveTo(partition, position);
    }
    ++index;
  }
  NoteGoals();
  return consumer_ && !drained && !held_;
}

bool TopicReader::MayTake(const kafka::Event& event, Duration wait) {
  if (event.kind == Kind::kOffsetOutOfRange) return true;
  const Partition& partition = partitions_[event.partition];
  if (event.offset > partition.next && !MaySkipTo(event.partition, event.offset)) return false;
  if (event.kind != Kind::kRecord) return true;
  return event.offset < partition.next || (until_end_ && event.offset >= partition.first_end) ||
         gate_.Admits(event.key.value_or(""), event.value, wait);
}

// False if that cannot be told yet.
bool TopicReader::MaySkipTo(int32_t index, int64_t offset) {
  const Partition& partition = partitions_[index];
  if (until_end_) offset = std::min(offset, partition.first_end);
  if (!guard_ || offset <= partition.next) return true;
  std::optional<std::string> objection;
  try {
    objection = guard_->Objection(index, partition.next, offset, partition.newer_end);
  } catch (const Interrupted&) {
    return false;
  }
  if (!objection) return true;
  if (!sellers_) FailForLostHistory(index, *objection);
  throw Failure(
      "Cannot go on with kafka:{}[{}]: {}. The rows could be wrong, so tiermix stops. Run the job "
      "once on a fresh dump of all the sellers (--until-end --set sellers.source=FILE "
      "sellers.mode=replace), and then start it as before. Its trades are kept.",
      topic_, index, *objection);
}

void TopicReader::Take(const kafka::Event& event, TopicRecords& out) {
  if (event.kind == Kind::kOffsetOutOfRange) {
    FailForLostHistory(
        event.partition,
        fmt::format("the broker does not have offset {}, the next to read: retention "
                    "has deleted it, or the topic has been recreated",
                    event.offset));
  }
  Partition& partition = partitions_[event.partition];
  if (partition.checking_last) CheckLast(event, partition);
  if (event.offset < partition.next) return;
  if (event.kind == Kind::kEndOfPartition || (until_end_ && event.offset >= partition.first_end)) {
    MoveTo(partition, event.offset);
    return;
  }
  const std::string_view key = event.key.value_or("");
  const std::string_view value = event.value.value_or("");
  out.records.push_back({event.offset, event.time, out.bytes.size(),
                         static_cast<uint32_t>(key.size()), static_cast<uint32_t>(value.size()),
                         event.partition, !event.value});
  out.bytes.Append(key);
  out.bytes.Append(value);
  partition.last = event.offset;
  MoveTo(partition, event.offset + 1);
}

// Compaction may have removed the last record read, but cannot put another in its place.
void TopicReader::CheckLast(const kafka::Event& event, Partition& partition) const {
  partition.checking_last = false;
  if (event.kind != Kind::kRecord || event.offset >= partition.next) return;
  const uint64_t hash = HashMessage(event.key.value_or(""), event.value.value_or(""), event.time);
  if (event.offset == partition.last && hash == partition.last_hash) return;
  FailForLostHistory(event.partition,
                     fmt::format("offset {} holds another record than when it was read, {}",
                                 event.offset, kRecreated));
}

void TopicReader::MoveTo(Partition& partition, int64_t offset) const {
  if (until_end_) offset = std::min(offset, partition.first_end);
  if (offset <= partition.next) return;
  partition.next = offset;
  partition.changed = true;
}

bool TopicReader::loaded() const { return std::ranges::all_of(partitions_, &Partition::loaded); }

// A backlog outlasts the pause between two fetches, but not an outage.
bool TopicReader::Backlogged(bool full, bool got_records) {
  constexpr std::chrono::seconds kLongestPause{2};
  const auto now = std::chrono::steady_clock::now();
  if (got_records || !last_records_) last_records_ = now;
  // Records that were there a second or more ago have not been read.
  const bool behind = std::ranges::any_of(
      partitions_, [](const Partition& partition) { return partition.next < partition.older_end; });
  return full || (behind && now - *last_records_ < kLongestPause);
}

uint64_t TopicReader::offsets_left() const {
  uint64_t left = 0;
  for (const Partition& partition : partitions_) {
    left += std::max<int64_t>(partition.first_end - partition.next, 0);
  }
  return left;
}

void TopicReader::TakeBookmarks(Bookmarks& changes) {
  for (size_t index = 0; index < partitions_.size(); ++index) {
    Partition& partition = partitions_[index];
    if (!std::exchange(partition.changed, false)) continue;
    proto::TopicPosition position;
    position.set_topic(topic_);
    position.set_partition(static_cast<int32_t>(index));
    position.set_next_offset(partition.next);
    if (partition.last) position.set_last_offset(*partition.last);
    position.set_last_hash(partition.last_hash);
    position.set_has_nullable_field(has_nullable_field_);
    if (guard_) guard_->Stamp(position);
    changes[BookmarkKey(position.partition())] = position.SerializeAsString();
  }
}

void TopicReader::TakeMinorBookmarks(Bookmarks& changes) {
  if (!guard_ || !guard_->TakeStep()) return;
  for (int32_t index = 0; Partition & partition : partitions_) {
    partition.changed = share_.Reads(index++);
  }
  TakeBookmarks(changes);
}

void TopicReader::AddOffsets(std::vector<TopicOffset>& offsets) const {
  for (int32_t index = 0; const Partition& partition : partitions_) {
    if (share_.Reads(index)) offsets.push_back({topic_, index, partition.next});
    ++index;
  }
}

std::string TopicReader::BookmarkKey(int32_t partition) const {
  return key_prefix_ + std::to_string(partition);
}

void TopicReader::FailForLostHistory(int32_t partition, std::string_view cause) const {
  throw Failure(
      "Cannot go on with kafka:{}[{}]: {}. The rows would be wrong, so tiermix stops. Check "
      "--brokers; if they are right, rebuild under a new name (--set name=...) and a new --state, "
      "backfilling from files what the topic no longer holds.",
      topic_, partition, cause);
}

}  // namespace tiermix::ingest
