#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <vector>

#include "base/byte_buffer.h"
#include "ingest/file_list.h"
#include "ingest/record_file.h"
#include "ingest/record_reader.h"
#include "ingest/source_layout.h"

namespace tiermix::ingest {

// Whole records of one file, in a buffer.
struct Piece {
  std::shared_ptr<RecordFile> file;
  size_t begin = 0;
  size_t end = 0;
  bool first = false;
  bool last = false;
};

// Cuts a stream's files into pieces, in order. Not thread-safe.
class FileCutter {
 public:
  // `stream` must outlive the cutter.
  FileCutter(const Stream& stream, std::function<void(const SourceLayout&)> on_layout);

  // Appends pieces until `text` has about `size` bytes, and says what comes after them. A pipe is
  // opened only as a batch's first piece, when all that came before it is in the ledger. With
  // `spool_pipes` it is copied to its end, so that it can be scanned before it is read.
  Flow Cut(ByteBuffer& text, std::vector<Piece>& pieces, size_t size, bool starts_batch,
           Deadline deadline, bool spool_pipes);

  // Cuts no more of `file`.
  void Skip(const RecordFile& file);

  bool ended() const { return !file_ && next_ == files_.size(); }
  bool at_pipe() const { return !file_ && !ended() && files_[next_].pipe(); }
  uint64_t bytes_read() const { return closed_bytes_ + (file_ ? file_->bytes_read() : 0); }
  std::optional<uint64_t> total_bytes() const { return total_bytes_; }

 private:
  enum class Stage : uint8_t { kOpening, kSpooling, kFirstPiece, kLaterPieces };

  bool Open(Deadline deadline, bool spool_pipes);
  void RequireJsonFields(std::string_view text);
  void SurveyLayout(std::string_view text);
  void Close();

  const Stream& stream_;
  std::vector<ListedFile> files_;
  std::optional<uint64_t> total_bytes_ = 0;
  uint64_t closed_bytes_ = 0;
  size_t next_ = 0;
  std::shared_ptr<RecordFile> file_;
  Stage stage_ = Stage::kOpening;
  RecordReader probe_;
  std::function<void(const SourceLayout&)> on_layout_;
  std::set<std::pair<InputFormat, std::string>> surveyed_;  // With the header.
};

}  // namespace tiermix::ingest
