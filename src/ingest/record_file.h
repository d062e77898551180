#pragma once

#include <absl/functional/function_ref.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/byte_buffer.h"
#include "base/temp_folder.h"
#include "ingest/byte_stream.h"
#include "ingest/file_head.h"
#include "ingest/file_list.h"
#include "ingest/stream.h"

namespace tiermix::ingest {

// A file or a pipe, cut into stretches of whole records for threads to decode. Not thread-safe.
class RecordFile {
 public:
  // `stream` must outlive it.
  RecordFile(ListedFile file, const Stream& stream);
  RecordFile(const RecordFile&) = delete;
  RecordFile& operator=(const RecordFile&) = delete;

  // Reads the head, and as far as the first record. False if `deadline` comes first: call again.
  // The calls below need it to have succeeded.
  bool Open(Deadline deadline);

  const FileHead& head() const { return *head_; }

  // Appends about `size` bytes of whole records, or those that have come by `deadline`, and says
  // what comes after them. A line over kMaxRecordBytes is cut short, though still over.
  Flow Cut(ByteBuffer& out, size_t size, Deadline deadline);

  // Before any Cut: copies a pipe, as far as `deadline` allows, to a temporary file that is read in
  // its place. True once it is all there.
  bool Spool(Deadline deadline);

  bool spooled() const { return spool_ != nullptr; }
  bool can_scan() const { return !file_.pipe(); }
  // Visits every record, from the first, and leaves this reader where it is.
  void Scan(absl::FunctionRef<void(std::string_view record)> visit) const;

  // Frees all but the head.
  void Close();

  const std::string& name() const { return file_.name; }
  uint64_t bytes_read() const { return bytes_read_; }

 private:
  enum class Stage : uint8_t { kCompression, kContainer, kEncoding, kHead, kFirstRecord };

  // Goes one stage on, if `pending_` holds enough to.
  bool Advance();
  bool HasRecord() const;
  Flow Read(ByteBuffer& out, size_t size, Deadline deadline);
  Flow SkipRestOfLine(Deadline deadline);
  void DropPending(size_t bytes);

  ListedFile file_;
  const Stream& stream_;
  uint64_t bytes_read_ = 0;
  std::unique_ptr<TempFolder> spool_;
  std::unique_ptr<ByteStream> bytes_;
  ByteBuffer pending_;  // Read, and not yet cut.
  Stage stage_ = Stage::kCompression;
  std::string encoding_;
  std::optional<FileHead> head_;
  bool ended_ = false;
  bool in_long_line_ = false;
};

}  // namespace tiermix::ingest
