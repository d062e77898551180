#include "ingest/topic_source.h"

#include <algorithm>
#include <chrono>
#include <deque>
#include <mutex>
#include <utility>

#include "base/errors.h"
#include "ingest/delimited.h"
#include "ingest/layout_survey.h"
#include "ingest/record_reader.h"
#include "ingest/schema_choice.h"
#include "ingest/topic_reader.h"

namespace tiermix::ingest {
namespace {

using Status = Input::Status;
using Record = TopicRecords::Record;

// Makes one chunk of a batch.
struct Lane {
  Lane(const Stream& stream, TableChoice& tables) : reader(stream, &tables) {}

  RecordReader reader;
  TopicRecords polled;
  uint64_t left_out = 0;  // In this batch.
};

// Each thread polls for a lane's records under a lock and then decodes them, so polling overlaps
// decoding. A trickle is decoded without waking any thread.
class TopicSource : public Source {
 public:
  TopicSource(Stream stream, std::string topic, bool until_end, size_t buffer_bytes,
              const InputContext& context)
      : stream_(std::move(stream)),
        dialect_(TopicDialect(stream_)),
        nullable_(Only(stream_.trades() ? kSeller : kLevel)),
        until_end_(until_end),
        lanes_bytes_(buffer_bytes / 8),
        workers_(context.workers),
        clock_(context.clock),
        topic_(stream_.name(), std::move(topic), stream_.trades() ? context.shape.share : Share(),
               until_end, buffer_bytes / 2, SchemaGate(stream_, dialect_), context),
        tables_(stream_) {
    tables_.Restore(topic_.topic(), context.bookmarks);
    using enum CompactionGuard::Stake;
    const bool keyed = !stream_.trades() || stream_.id_parts() > 0;
    topic_.GuardCompaction(keyed ? kDeletions : kEveryRecord, context.bookmarks);
    if (!TopicReader::IsFollowed(context.bookmarks, stream_.name(), topic_.topic())) {
      on_layout_ = context.on_layout;
    }
  }

  Status Read(std::span<Chunk> chunks, Duration wait) override {
    if (until_end_ && topic_.loaded()) return Status::kEnded;
    while (lanes_.size() < chunks.size()) lanes_.emplace_back(stream_, tables_);
    topic_.Refresh();
    // Past the first load, a flood of seller records comes in sips, and is no backlog: fresh trades
    // should wait neither for it nor for a longer flush.
    constexpr size_t kSipRecords = 1536;
    const bool sipping = !stream_.trades() && topic_.loaded();
    const auto fill = [&](Lane& lane, Duration lane_wait) {
      const bool full =
          topic_.Fill(lane.polled, sipping ? kSipRecords : RecordsPerChunk(chunks.size()),
                      lanes_bytes_ / chunks.size(), lane_wait);
      bytes_ += lane.polled.bytes.size();
      return full;
    };
    bool full = fill(lanes_[0], wait) && !sipping;
    if (!topic_.has_nullable_field()) LookForNullableField(lanes_[0]);
    if (on_layout_) SurveyLayout(lanes_[0]);

    const Instant now = clock_.Now();
    std::mutex mutex;
    size_t used = 0;
    workers_.ForEach(full ? chunks.size() : 1, [&](size_t) {
      std::unique_lock lock(mutex);
      if (used > 0) {
        if (!std::exchange(full, false)) return;  // If filling throws, no other thread goes on.
        full = fill(lanes_[used], Duration(0));
      }
      const size_t index = used++;
      if (tables_.settled()) lock.unlock();
      Decode(lanes_[index], now, chunks[index]);
    });
    Settle(chunks.first(used), now);
    if (topic_.loaded()) tables_.WarnIfNoneMatched();
    return sipping ? Status::kCaughtUp : StatusAfter(full, !lanes_[0].polled.records.empty());
  }

  bool loaded() const override { return topic_.loaded(); }
  void TakeBookmarks(Bookmarks& changes) override {
    topic_.TakeBookmarks(changes);
    tables_.TakeBookmarks(changes);
  }
  void TakeMinorBookmarks(Bookmarks& changes) override { topic_.TakeMinorBookmarks(changes); }
  void AddOffsets(std::vector<TopicOffset>& offsets) const override { topic_.AddOffsets(offsets); }

  SourceStats stats() const override {
    constexpr uint64_t kUsualRecordBytes = 64;
    SourceStats stats{.left_out = left_out_, .bytes = bytes_, .topic = topic_.ends()};
    stats.done = (topic_.offsets_to_load() - topic_.offsets_left()) * kUsualRecordBytes;
    if (until_end_) stats.total = topic_.offsets_to_load() * kUsualRecordBytes;
    return stats;
  }

 private:
  // Does, in order, what depends on the lanes before.
  void Settle(std::span<Chunk> chunks, Instant now) {
    const bool was_shared = tables_.shared();
    for (size_t i = 0; i < chunks.size(); ++i) {
      // Once in a topic's life, lanes have taken tombstones for ours that may be another table's.
      if (tables_.shared() != was_shared) {
        chunks[i].Clear();
        Decode(lanes_[i], now, chunks[i]);
      }
      if (lanes_[i].reader.shared()) tables_.set_shared();
      left_out_ += lanes_[i].left_out;
      for (const Rejected& rejected : chunks[i].rejected) StopIfTruncated(rejected);
    }
  }

  Status StatusAfter(bool full, bool got_records) {
    if (until_end_ && topic_.loaded()) return Status::kEnded;
    return topic_.Backlogged(full, got_records) ? Status::kBacklogged : Status::kCaughtUp;
  }

  // Until a record has had the field, one without it more likely has it under another name.
  void LookForNullableField(Lane& lane) {
    lane.reader.Prepare(dialect_, {}, 0);
    const bool found = std::ranges::any_of(lane.polled.records, [&](const Record& record) {
      return !record.tombstone && FindFields(lane, record) &&
             (lane.reader.Present() & nullable_) != 0;
    });
    if (found) topic_.set_has_nullable_field();
  }

  void SurveyLayout(Lane& lane) {
    LayoutSurvey survey(stream_, dialect_);
    lane.reader.Prepare(dialect_, {}, 0);
    for (const Record& record : lane.polled.records) {
      if (survey.full()) break;
      if (record.tombstone || !FindFields(lane, record)) continue;
      survey.Add(lane.reader, lane.polled.Value(record));
    }
    if (survey.empty()) return;
    std::exchange(on_layout_, nullptr)(survey.Describe(fmt::format("kafka:{}", topic_.topic())));
  }

  void Decode(Lane& lane, Instant now, Chunk& chunk) const {
    lane.reader.Prepare(dialect_, now, topic_.has_nullable_field() ? nullable_ : 0);
    lane.left_out = 0;
    for (const Record& record : lane.polled.records) {
      const auto place = [&](Rejected& letter) {
        letter.position =
            fmt::format("kafka:{}[{}]@{}", topic_.topic(), record.partition, record.offset);
        letter.key = lane.polled.Key(record);
      };
      const size_t letters = chunk.provisional.size();
      const Fate fate = FindFields(lane, record) ? lane.reader.Build(chunk) : Fate::kRejected;
      lane.left_out += fate == Fate::kLeftOut;
      if (chunk.provisional.size() != letters) place(chunk.provisional.back());
      if (fate == Fate::kRejected) place(lane.reader.Reject(lane.polled.Value(record), chunk));
    }
  }

  bool FindFields(Lane& lane, const Record& record) const {
    std::string_view value = lane.polled.Value(record);
    while (dialect_.delimited() && (value.ends_with('\n') || value.ends_with('\r'))) {
      value.remove_suffix(1);
    }
    if (record.tombstone) {
      lane.reader.DecodeTombstone();
    } else if (!lane.reader.Decode(value)) {
      return false;
    }
    lane.reader.AddKafkaFields(lane.polled.Key(record), record.time);
    return true;
  }

  const Stream stream_;
  const Dialect dialect_;
  const RoleSet nullable_;
  bool until_end_;
  size_t lanes_bytes_;
  const Workers& workers_;
  const Clock& clock_;
  TopicReader topic_;
  TableChoice tables_;
  std::function<void(const SourceLayout&)> on_layout_;  // Until it has been called.
  std::deque<Lane> lanes_;
  uint64_t left_out_ = 0;
  uint64_t bytes_ = 0;
};

}  // namespace

Dialect TopicDialect(const Stream& stream) {
  const StreamOptions& options = stream.options();
  Dialect dialect{options.format.value_or(InputFormat::kJson), options.encoding};
  if (!dialect.delimited()) {
    ChooseTopicSchema(stream, dialect);
    return dialect;
  }
  if (options.columns.empty()) {
    throw UsageError("A topic has no header to name its columns. List them in {}.columns.",
                     stream.name());
  }
  dialect.separator = DefaultSeparator(dialect.format);
  dialect.columns = ListedColumns(stream);
  return dialect;
}

std::unique_ptr<Source> OpenTopic(Stream stream, std::string topic, bool until_end,
                                  size_t buffer_bytes, const InputContext& context) {
  return std::make_unique<TopicSource>(std::move(stream), std::move(topic), until_end, buffer_bytes,
                                       context);
}

}  // namespace tiermix::ingest
