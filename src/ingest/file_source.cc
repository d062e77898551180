#include "ingest/file_source.h"

#include <spdlog/spdlog.h>

#include <deque>
#include <mutex>
#include <set>
#include <utility>

#include "ingest/backfill.h"
#include "ingest/bookmark_keys.h"
#include "ingest/file_cutter.h"
#include "ingest/fingerprint.h"
#include "ingest/ledger.h"
#include "ingest/sieve.h"

namespace tiermix::ingest {
namespace {

using Status = Input::Status;

// What decoding a piece came to.
struct Tally {
  uint64_t lines = 0;
  size_t counted = 0;
  size_t left_out = 0;
  size_t rejected = 0;
  size_t added = 0;    // Trades, versions or seller records. A change event may add any number.
  size_t letters = 0;  // Provisional ones.
  std::optional<uint32_t> unfinished_bytes;
  Instant newest;  // See RecordBuilder::TakeNewest.

  size_t records() const { return counted + left_out + rejected; }
};

// Makes one chunk of a batch.
struct Lane {
  Lane(const Stream& stream, TableChoice& tables) : reader(stream, &tables) {}

  RecordReader reader;
  ByteBuffer text;
  std::vector<Piece> pieces;
  std::vector<Tally> tallies;            // For each piece.
  std::vector<uint64_t> rejected_lines;  // Within their pieces.
  std::vector<uint64_t> letter_lines;    // Likewise.
  std::vector<uint32_t> added;           // For each record, if there is a ledger.
  std::vector<Sighting> sightings;       // Likewise.
};

// Catches what might well decode, and yet is no record.
bool IsRecord(const Frame& frame, const FileHead& head, Problem& problem) {
  if (frame.unfinished && head.framing.kind == Framing::Kind::kSized) {
    return problem.Set("malformed", "The file ends within the message.");
  }
  if (!head.header.empty() && frame.bytes == head.header) {
    return problem.Set("malformed",
                       "The row repeats the header, as in files joined end to end. Give the files "
                       "one by one, or as a folder.");
  }
  return true;
}

size_t Added(const Chunk& chunk) {
  return chunk.trades.size() + chunk.versions.size() + chunk.sellers.size();
}

// See Sighting::rows. Stored, so frozen.
uint32_t DigestOfCounted(std::span<const TradeVersion> rows) {
  uint64_t digest = 0;
  for (const TradeVersion& row : rows) {
    if (row.failed == 0 && !row.deleted) digest = HashRecord(row.id.encoding(), digest) | 1;
  }
  return static_cast<uint32_t>(digest);
}

// Each thread cuts a lane's text under a lock and then decodes it, so reading overlaps decoding and
// the text is still in that core's cache. What depends on order (line numbers, the ledger) is
// settled afterwards, for a few nanoseconds a record.
class FileSource : public Source {
 public:
  FileSource(Stream stream, const InputContext& context)
      : stream_(std::move(stream)),
        workers_(context.workers),
        clock_(context.clock),
        buffer_bytes_(context.buffer_bytes),
        cutter_(stream_, context.on_layout),
        tables_(stream_),
        backfill_(context.bookmarks),
        revived_(context.bookmarks),
        applies_once_(context.keep_ledger && !stream_.trades() && stream_.options().has_topic()) {
    if (context.keep_ledger && stream_.trades()) {
      ledger_.emplace(context.bookmarks, stream_.id_parts() > 0);
    }
    ForEachBookmark(context.bookmarks, kSellerFileKeys,
                    [&](const std::string& key, const std::string&) { applied_.insert(key); });
  }

  Status Read(std::span<Chunk> chunks, Duration wait) override {
    while (lanes_.size() < chunks.size()) lanes_.emplace_back(stream_, tables_);
    const Deadline deadline = Deadline::clock::now() + wait;
    const Instant now = clock_.Now();
    const size_t lane_bytes = LaneBytes(chunks.size());
    // What has been applied cannot be taken back, so a pipe that may be refused is judged first.
    const bool spool_pipes = applies_once_ || (ledger_ && !ledger_->empty());

    std::mutex mutex;
    size_t used = 0;
    Flow flow = Flow::kMore;
    workers_.ForEach(chunks.size(), [&](size_t) {
      std::unique_lock lock(mutex);
      if (flow != Flow::kMore) return;
      const size_t index = used++;
      Lane& lane = lanes_[index];
      lane.text.Clear();
      flow = Flow::kEnded;  // If Cut throws, no other thread goes on.
      flow = cutter_.Cut(lane.text, lane.pieces, lane_bytes, index == 0, deadline, spool_pipes);
      if (tables_.settled()) lock.unlock();
      Decode(lane, now, chunks[index]);
    });

    for (size_t i = 0; i < used; ++i) Settle(lanes_[i], chunks[i]);
    if (cutter_.ended()) {
      lanes_.clear();
      tables_.WarnIfNoneMatched();
    }
    if (cutter_.ended() && !std::exchange(shown_records_, true)) {
      spdlog::warn("The files given for the {} hold no record", stream_.name());
    }
    if (flow == Flow::kWaiting) return Status::kCaughtUp;
    return cutter_.ended() ? Status::kEnded : Status::kBacklogged;
  }

  bool loaded() const override { return cutter_.ended(); }

  void TakeBookmarks(Bookmarks& changes) override {
    if (ledger_) {
      ledger_->TakeBookmarks(changes);
      revived_.TakeBookmarks(changes, /*all_read=*/cutter_.ended());
    }
    backfill_.TakeBookmarks(changes);
    changes.merge(std::exchange(changes_, {}));
  }

  SourceStats stats() const override {
    return {counted_before_, left_out_, cutter_.bytes_read(), cutter_.bytes_read(),
            cutter_.total_bytes()};
  }

 private:
  // Aims at a number of records, going by the sizes of those before.
  size_t LaneBytes(size_t lanes) const {
    constexpr size_t kMaxBytes = size_t{1} << 20;
    constexpr size_t kMinBytes = 4096;
    const size_t most = std::min(kMaxBytes, buffer_bytes_ / 8 / lanes);
    return std::max(kMinBytes, std::min(RecordsPerChunk(lanes) * record_bytes_, most));
  }

  void Decode(Lane& lane, Instant now, Chunk& chunk) const {
    lane.tallies.clear();
    lane.rejected_lines.clear();
    lane.letter_lines.clear();
    lane.added.clear();
    lane.sightings.clear();
    RecordReader& reader = lane.reader;
    for (const Piece& piece : lane.pieces) {
      const FileHead& head = piece.file->head();
      reader.Prepare(head.dialect, now, stream_.required());
      Tally tally;
      const size_t added_before = Added(chunk);
      size_t added = added_before;
      Framer framer(head.framing, lane.text.view().substr(piece.begin, piece.end - piece.begin),
                    true);
      for (Frame frame; framer.Next(frame);) {
        const size_t versions = chunk.versions.size();
        const bool decoded = IsRecord(frame, head, reader.problem()) && reader.Decode(frame.bytes);
        const Fate fate = decoded ? reader.Build(chunk) : Fate::kRejected;
        if (fate == Fate::kRejected) {
          reader.Reject(frame.bytes, chunk);
          lane.rejected_lines.push_back(frame.line);
          ++tally.rejected;
        } else {
          ++(fate == Fate::kCounted ? tally.counted : tally.left_out);
        }
        if (frame.unfinished) tally.unfinished_bytes = frame.bytes.size();
        if (chunk.provisional.size() > lane.letter_lines.size()) {
          lane.letter_lines.push_back(frame.line);
          ++tally.letters;
        }
        if (!ledger_) continue;
        const auto rows = std::span(chunk.versions).subspan(versions);
        lane.sightings.push_back(
            {HashRecord(frame.bytes), fate, fate == Fate::kCounted ? 0 : DigestOfCounted(rows)});
        lane.added.push_back(static_cast<uint32_t>(Added(chunk) - added));
        added = Added(chunk);
      }
      tally.added = Added(chunk) - added_before;
      tally.lines = framer.lines();
      tally.newest = reader.TakeNewest();
      lane.tallies.push_back(tally);
    }
  }

  void Settle(Lane& lane, Chunk& chunk) {
    if (lane.reader.shared()) tables_.set_shared();
    ChunkSieve entries(chunk, revived_);
    Sieve rejected(chunk.rejected);
    size_t records = 0;
    size_t rejects = 0;
    size_t letters = 0;
    for (size_t i = 0; i < lane.pieces.size(); ++i) {
      const Piece& piece = lane.pieces[i];
      const Tally& tally = lane.tallies[i];
      if (piece.first) Begin(*piece.file);
      const std::span rejections = std::span(chunk.rejected).subspan(rejects, tally.rejected);
      const auto sightings =
          std::span(lane.sightings).subspan(ledger_ ? records : 0, ledger_ ? tally.records() : 0);
      for (Rejected& rejection : rejections) {
        const uint64_t line = line_ + lane.rejected_lines[rejects++];
        rejection.position = fmt::format("{}:{}", piece.file->name(), line);
      }
      for (const size_t end = letters + tally.letters; letters < end; ++letters) {
        chunk.provisional[letters].position =
            fmt::format("{}:{}", piece.file->name(), line_ + lane.letter_lines[letters]);
      }
      const auto added = std::span(lane.added).subspan(ledger_ ? records : 0, sightings.size());
      records += tally.records();
      line_ += tally.lines;

      if (skipping_) {
        entries.Drop(tally.added);
        rejected.Drop(tally.rejected);
        continue;
      }
      for (const Rejected& rejection : rejections) StopIfTruncated(rejection);
      if (ledger_) backfill_.Note(tally.newest, stream_.cut().until);
      if (ledger_ && ledger_->Note(sightings, tally.unfinished_bytes)) {
        KeepUncounted(sightings, added, rejections, entries, rejected);
      } else {
        entries.Keep(tally.added);
        rejected.Keep(tally.rejected);
        left_out_ += tally.left_out;
      }
      if (piece.last) End(*piece.file);
    }
    if (records > 0) record_bytes_ = lane.text.size() / records + 1;
    shown_records_ |= records > 0;
    lane.pieces.clear();
  }

  void KeepUncounted(std::span<const Sighting> sightings, std::span<const uint32_t> added,
                     std::span<Rejected> rejections, ChunkSieve& entries,
                     Sieve<Rejected>& rejected) {
    auto rejection = rejections.begin();
    auto count = added.begin();
    for (const Sighting& record : sightings) {
      const bool counted_before = record.earlier == Fate::kCounted;
      counted_before_ += counted_before;
      if (!record.earlier) {
        entries.Keep(*count++);
      } else if (counted_before || (record.fate == record.earlier && !record.other_rows)) {
        entries.Drop(*count++);  // Even one that did not count had its versions applied then.
      } else {
        entries.Revive(*count++);
      }
      if (record.fate == Fate::kRejected) {
        rejection++->repeated = record.earlier == Fate::kRejected;
        counted_before ? rejected.Drop(1) : rejected.Keep(1);
      } else if (record.fate == Fate::kLeftOut) {
        left_out_ += !counted_before;
      }
    }
  }

  void Begin(const RecordFile& file) {
    line_ = file.head().lines + 1;
    skipping_ = false;
    if (ledger_) {
      const std::optional<uint64_t> counted = ledger_->Begin(file);
      counted_before_ += counted.value_or(0);
      skipping_ = counted.has_value();
      backfill_.Note(Instant::min(), stream_.cut().until);  // Even if it is skipped.
    } else if (applies_once_) {
      Fingerprint print;
      file.Scan([&](std::string_view record) { print.Add(HashRecord(record)); });
      applied_key_ = fmt::format("{}{:016x}", kSellerFileKeys, print.digest());
      skipping_ = applied_.contains(applied_key_);
      if (skipping_)
        spdlog::info("{}: skipped, since it was applied before the seller topic", file.name());
    }
    if (skipping_ && revived_.empty()) cutter_.Skip(file);
  }

  void End(const RecordFile& file) {
    if (ledger_) ledger_->End();
    if (applies_once_) changes_[applied_key_] = file.name();
  }

  const Stream stream_;
  const Workers& workers_;
  const Clock& clock_;
  size_t buffer_bytes_;
  FileCutter cutter_;
  TableChoice tables_;
  Backfill backfill_;
  RevivedIds revived_;
  std::deque<Lane> lanes_;
  size_t record_bytes_ = 16;
  bool shown_records_ = false;  // Or warned that there are none.
  uint64_t counted_before_ = 0;
  uint64_t left_out_ = 0;
  std::optional<Ledger> ledger_;

  // Seller files beside a topic: applied again, they would undo the topic's newer levels.
  bool applies_once_;
  std::set<std::string> applied_;
  Bookmarks changes_;

  // About the file being settled.
  uint64_t line_ = 0;
  bool skipping_ = false;
  std::string applied_key_;
};

}  // namespace

std::unique_ptr<Source> OpenFiles(Stream stream, const InputContext& context) {
  return std::make_unique<FileSource>(std::move(stream), context);
}

}  // namespace tiermix::ingest
