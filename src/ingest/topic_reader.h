#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/byte_buffer.h"
#include "ingest/compaction_guard.h"
#include "ingest/open_input.h"
#include "ingest/schema_choice.h"
#include "ingest/topic_watcher.h"
#include "kafka/admin.h"
#include "kafka/consumer.h"

namespace tiermix::ingest {

// A topic's records, copied end to end and followed by kRecordPadding.
struct TopicRecords {
  struct Record {
    int64_t offset = 0;
    std::optional<Instant> time;
    size_t at = 0;  // In `bytes`: the key, then the value.
    uint32_t key_bytes = 0;
    uint32_t value_bytes = 0;
    int32_t partition = 0;
    bool tombstone = false;
  };

  std::string_view Key(const Record& record) const {
    return {bytes.view().data() + record.at, record.key_bytes};
  }
  std::string_view Value(const Record& record) const {
    return {Key(record).end(), record.value_bytes};
  }

  std::vector<Record> records;
  ByteBuffer bytes;
};

// Reads a share of a topic's partitions from their bookmarks, and keeps the bookmarks. Throws
// Failure rather than pass over records that are gone. Not thread-safe.
class TopicReader {
 public:
  // True if `bookmarks` have a position in the topic.
  static bool IsFollowed(const Bookmarks& bookmarks, std::string_view stream,
                         std::string_view topic);

  [[noreturn]] static void FailForNoTopic(const kafka::ClientOptions& kafka,
                                          std::string_view stream, std::string_view topic);

  // If `until_end`, it reads only what the topic holds now. Throws UsageError if there is no topic.
  TopicReader(std::string_view stream, std::string topic, Share share, bool until_end,
              size_t queue_bytes, SchemaGate gate, const InputContext& context);

  // Has it stop rather than lose that to compaction. Call it first.
  void GuardCompaction(CompactionGuard::Stake stake, const Bookmarks& stored);

  // Replaces `out` with the next records, waiting at most `wait` for the first. True if it stopped
  // at one of the limits, and not for want of records.
  bool Fill(TopicRecords& out, size_t max_records, size_t max_bytes, Duration wait);

  // Takes in new partitions and ends. Call before each batch.
  void Refresh();

  // All that the topic held at the start has been read.
  bool loaded() const;
  // After a Fill that was `full`, or that `got_records`: whether more is waiting.
  bool Backlogged(bool full, bool got_records);
  // Of the offsets that there were at the start.
  uint64_t offsets_to_load() const { return offsets_to_load_; }
  uint64_t offsets_left() const;
  TopicEnds ends() const;

  bool has_nullable_field() const { return has_nullable_field_; }
  void set_has_nullable_field() { has_nullable_field_ = true; }

  void TakeBookmarks(Bookmarks& changes);
  void TakeMinorBookmarks(Bookmarks& changes);
  void AddOffsets(std::vector<TopicOffset>& offsets) const;
  const std::string& topic() const { return topic_; }

 private:
  struct Partition {
    int64_t next = 0;
    std::optional<int64_t> last;  // The last record read.
    uint64_t last_hash = 0;
    bool checking_last = false;  // It is being fetched again, to see that it is the same.
    int64_t first_end = 0;
    int64_t older_end = 0;
    int64_t newer_end = 0;
    int64_t goal = 0;  // Its end at `goal_time_`.
    bool changed = false;

    bool loaded() const { return next >= first_end && !checking_last; }
  };

  void CheckNoneIsGone(int32_t partitions, const Bookmarks& stored) const;
  Partition Restore(int32_t index, const std::string& bookmark);
  void Start(int32_t index, kafka::Watermarks held);
  void StartAgain();
  bool MayTake(const kafka::Event& event, Duration wait);
  bool MaySkipTo(int32_t index, int64_t offset);
  void NoteGoals();
  void Take(const kafka::Event& event, TopicRecords& out);
  void CheckLast(const kafka::Event& event, Partition& partition) const;
  void MoveTo(Partition& partition, int64_t offset) const;
  std::string BookmarkKey(int32_t partition) const;
  [[noreturn]] void FailForLostHistory(int32_t partition, std::string_view cause) const;

  bool sellers_;
  std::string key_prefix_;
  std::string topic_;
  Share share_;
  bool until_end_;
  kafka::ClientOptions kafka_;
  size_t queue_bytes_;
  kafka::Admin admin_;
  std::optional<kafka::Consumer> consumer_;  // None after a lapse, until it can be started again.
  SchemaGate gate_;
  std::optional<kafka::Event> held_;   // Polled, and stopped at the gate.
  std::vector<Partition> partitions_;  // Those of other tasks stay as if empty.
  uint64_t offsets_to_load_ = 0;
  TopicEnds first_ends_{.topic = topic_, .asked_at = Clock().Uptime()};
  bool has_nullable_field_ = false;
  std::optional<std::chrono::steady_clock::time_point> last_records_;
  std::optional<CompactionGuard> guard_;
  std::optional<Instant> goal_time_ = Clock().Now();  // None once the goals are reached.
  std::optional<TopicWatcher> watcher_;
};

}  // namespace tiermix::ingest
