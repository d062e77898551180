#include "ingest/record_file.h"

#include <algorithm>
#include <fstream>
#include <utility>

#include "base/errors.h"
#include "ingest/avro_file.h"
#include "ingest/transcoder.h"

namespace tiermix::ingest {
namespace {

constexpr size_t kReadBytes = size_t{16} << 10;
constexpr size_t kCopyBytes = size_t{256} << 10;
// No record within the limit needs so much text to be found in.
constexpr size_t kTooLongBytes = kMaxRecordBytes + 16;
constexpr Deadline kNever = Deadline::max();

}  // namespace

RecordFile::RecordFile(ListedFile file, const Stream& stream)
    : file_(std::move(file)), stream_(stream), encoding_(stream.options().encoding) {
  bytes_ = ByteStream::Open(file_.path, file_.name, bytes_read_);
}

bool RecordFile::Open(Deadline deadline) {
  while (stage_ != Stage::kFirstRecord ||
         !(ended_ || HasRecord() || pending_.size() > kTooLongBytes)) {
    if (Advance()) continue;
    if (Read(pending_, std::max(kReadBytes, pending_.size()), deadline) == Flow::kWaiting)
      return false;
  }
  return true;
}

bool RecordFile::Advance() {
  const auto filter_with = [&](std::unique_ptr<ByteStream> filter) {
    bytes_ = std::move(filter);
    pending_.Clear();
    ended_ = false;
  };
  switch (stage_) {
    case Stage::kCompression:
      if (pending_.size() < ByteStream::kMagicBytes && !ended_) return false;
      if (ByteStream::IsCompressed(pending_.view())) {
        filter_with(ByteStream::Decompress(std::move(bytes_), pending_.view(), name()));
      }
      stage_ = Stage::kContainer;
      return true;
    case Stage::kContainer:
      if (pending_.size() < ByteStream::kMagicBytes && !ended_) return false;
      if (!IsAvroFile(pending_.view())) {
        stage_ = Stage::kEncoding;
        return true;
      }
      head_ = OpenAvroFile(pending_.view(), ended_, name(), stream_, bytes_);
      if (!head_) return false;
      pending_.Clear();
      ended_ = false;
      stage_ = Stage::kFirstRecord;
      return true;
    case Stage::kEncoding:
      if (Transcoder::IsWide(encoding_)) {
        filter_with(ByteStream::ToUtf8(std::move(bytes_), encoding_, pending_.view(), name()));
        encoding_.clear();
      }
      stage_ = Stage::kHead;
      return true;
    case Stage::kHead:
      head_ = ReadFileHead(pending_.view(), ended_, name(), encoding_, stream_);
      if (!head_) return false;
      DropPending(head_->bytes);
      if (!head_->row_prefix.empty()) {
        filter_with(ByteStream::PrefixLines(std::move(bytes_), head_->row_prefix,
                                            head_->framing.newline, pending_.view(), name()));
      }
      stage_ = Stage::kFirstRecord;
      return true;
    case Stage::kFirstRecord:
      break;
  }
  return false;
}

bool RecordFile::HasRecord() const {
  Frame frame;
  return Framer(head_->framing, pending_.view(), ended_).Next(frame);
}

Flow RecordFile::Cut(ByteBuffer& out, size_t size, Deadline deadline) {
  if (in_long_line_ && SkipRestOfLine(deadline) == Flow::kWaiting) return Flow::kWaiting;
  const size_t start = out.size();
  out.Append(pending_.view());
  pending_.Clear();
  for (;; size *= 2) {
    Flow flow = ended_ ? Flow::kEnded : Flow::kMore;
    while (flow == Flow::kMore && out.size() - start < size) {
      flow = Read(out, start + size - out.size(), deadline);
    }
    if (flow == Flow::kEnded) return flow;

    const std::string_view text = out.view().substr(start);
    size_t whole = Framer::WholeBytes(head_->framing, text);
    if (whole == 0 && text.size() > kTooLongBytes) {
      if (head_->framing.kind > Framing::Kind::kQuotedLines) {
        throw Failure("{} has a record of over {} MiB, the limit, or is damaged. Check {}.format.",
                      name(), kMaxRecordBytes >> 20, stream_.name());
      }
      in_long_line_ = true;
      whole = kTooLongBytes;
    }
    if (whole == 0 && flow == Flow::kMore) continue;
    pending_.Append(text.substr(whole));
    out.EndAt(text.data() + whole);
    return flow;
  }
}

Flow RecordFile::SkipRestOfLine(Deadline deadline) {
  while (in_long_line_) {
    DropPending(std::min(pending_.view().find(head_->framing.newline), pending_.size()));
    const Flow flow = pending_.empty() ? Read(pending_, kCopyBytes, deadline) : Flow::kEnded;
    if (flow == Flow::kWaiting) return flow;
    in_long_line_ = flow == Flow::kMore;
  }
  return Flow::kMore;
}

bool RecordFile::Spool(Deadline deadline) {
  if (!file_.pipe()) return true;
  if (!spool_) spool_ = std::make_unique<TempFolder>();
  const std::filesystem::path path = spool_->path() / "records";
  std::ofstream copy(path, std::ios::binary | std::ios::app);
  Flow flow = Flow::kMore;
  do {
    flow = Read(pending_, kCopyBytes, deadline);
    copy << pending_.view() << std::flush;
    pending_.Clear();
  } while (flow == Flow::kMore && copy && Deadline::clock::now() < deadline);
  if (!copy) {
    throw Failure("Cannot copy {} to {}. Free some space there, or set TMPDIR.", name(),
                  path.native());
  }
  if (flow != Flow::kEnded) return false;
  file_.path = path;
  file_.size = std::exchange(bytes_read_, 0);
  bytes_ = ByteStream::Open(path, name(), bytes_read_);
  ended_ = false;
  return true;
}

void RecordFile::Scan(absl::FunctionRef<void(std::string_view record)> visit) const {
  RecordFile again(file_, stream_);
  if (spool_) {
    again.head_ = head_;
  } else {
    while (!again.Open(kNever)) {
    }
  }
  ByteBuffer text;
  for (Flow flow = Flow::kMore; flow != Flow::kEnded; text.Clear()) {
    flow = again.Cut(text, kCopyBytes, kNever);
    Framer framer(again.head_->framing, text.view(), true);
    for (Frame frame; framer.Next(frame);) visit(frame.bytes);
  }
}

void RecordFile::Close() {
  bytes_.reset();
  pending_ = {};
}

Flow RecordFile::Read(ByteBuffer& out, size_t size, Deadline deadline) {
  const Flow flow = ended_ ? Flow::kEnded : bytes_->Read(out, size, deadline);
  ended_ = flow == Flow::kEnded;
  return flow;
}

void RecordFile::DropPending(size_t bytes) {
  ByteBuffer rest;
  rest.Append(pending_.view().substr(bytes));
  pending_ = std::move(rest);
}

}  // namespace tiermix::ingest
