#include "ingest/byte_stream.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>
#include <zstd.h>
#include <zstd_errors.h>
#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>
#include <cerrno>
#include <new>
#include <system_error>

#include "base/errors.h"
#include "ingest/transcoder.h"

namespace tiermix::ingest {
namespace {

constexpr std::string_view kGzipMagic = "\x1f\x8b\x08";
constexpr std::string_view kZlibMagic = "\x78\x9c";  // As in Hadoop's .deflate files.
constexpr std::string_view kZstdMagic = "\x28\xb5\x2f\xfd";
constexpr std::string_view kParallelZstdMagic = "\x50\x2a\x4d\x18";

class FileBytes : public ByteStream {
 public:
  // O_NONBLOCK, or opening a named pipe would wait for its writer.
  FileBytes(const std::filesystem::path& path, std::string name, uint64_t& bytes_read)
      : name_(std::move(name)),
        bytes_read_(bytes_read),
        fd_(path == "-" ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                        : open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
    if (fd_ < 0) Fail();
    // Lets a pipe's writer run on while a batch is applied. It fails harmlessly on a file.
    constexpr int kPipeBytes = 1 << 20;
    fcntl(fd_, F_SETPIPE_SZ, kPipeBytes);
  }
  ~FileBytes() override { close(fd_); }

  Flow Read(ByteBuffer& out, size_t size, Deadline deadline) override {
    using std::chrono::milliseconds;
    const auto left = ceil<milliseconds>(deadline - Deadline::clock::now()).count();
    pollfd wanted{.fd = fd_, .events = POLLIN};
    if (poll(&wanted, 1, static_cast<int>(std::clamp<int64_t>(left, 0, INT32_MAX))) <= 0) {
      return Flow::kWaiting;
    }
    char* const room = out.Room(size);
    const ssize_t got = read(fd_, room, size);
    if (got < 0 && (errno == EINTR || errno == EAGAIN)) return Flow::kWaiting;
    if (got < 0) Fail();
    out.EndAt(room + got);
    bytes_read_ += got;
    return got == 0 ? Flow::kEnded : Flow::kMore;
  }

 private:
  [[noreturn]] void Fail() const {
    throw Failure("Cannot read {}: {}.", name_, std::generic_category().message(errno));
  }

  std::string name_;
  uint64_t& bytes_read_;
  int fd_;
};

// Converts another stream's bytes.
class Filter : public ByteStream {
 public:
  Filter(std::unique_ptr<ByteStream> stream, std::string_view head, std::string name)
      : stream_(std::move(stream)), name_(std::move(name)) {
    input_.Append(head);
    unused_ = input_.view();
  }

  Flow Read(ByteBuffer& out, size_t size, Deadline deadline) final {
    constexpr size_t kInputBytes = size_t{64} << 10;
    for (const size_t before = out.size();;) {
      const size_t unused_before = unused_.size();
      Convert(unused_, out, size);
      Account(unused_before - unused_.size(), out.size() - before);
      if (out.size() > before) return Flow::kMore;
      if (unused_.size() < unused_before) continue;

      const std::string rest(unused_);
      input_.Clear();
      input_.Append(rest);
      const Flow flow = stream_->Read(input_, kInputBytes, deadline);
      unused_ = input_.view();
      if (flow == Flow::kEnded && (midway_ || !unused_.empty())) Fail("it is cut short");
      if (flow != Flow::kMore) return flow;
    }
  }

 protected:
  // Takes what it can of `in`, and appends about `size` bytes at most.
  virtual void Convert(std::string_view& in, ByteBuffer& out, size_t size) = 0;

  [[noreturn]] void Fail(std::string_view cause) const {
    throw Failure("Cannot read {}: {}. Fetch or write it again.", name_, cause);
  }

  const std::string& name() const { return name_; }

  bool midway_ = false;  // The input may not end here.

 private:
  // Real records pack some tens of times, and a few hundred if each repeats a schema.
  void Account(size_t taken, size_t given) {
    constexpr uint64_t kMaxGrowth = 1000;
    constexpr uint64_t kFreeBytes = uint64_t{256} << 20;
    taken_ += taken;
    given_ += given;
    if (given_ <= std::max(kFreeBytes, taken_ * kMaxGrowth)) return;
    throw Failure(
        "{} unpacks to over {} times its size, the limit. If it is sound, unpack it first.", name_,
        kMaxGrowth);
  }

  std::unique_ptr<ByteStream> stream_;
  std::string name_;
  uint64_t taken_ = 0;
  uint64_t given_ = 0;
  ByteBuffer input_;
  std::string_view unused_;
};

class Gunzip : public Filter {
 public:
  Gunzip(std::unique_ptr<ByteStream> stream, std::string_view head, std::string name)
      : Filter(std::move(stream), head, std::move(name)) {
    constexpr int kGzipOrZlib = 32;
    if (inflateInit2(&zlib_, MAX_WBITS + kGzipOrZlib) != Z_OK) throw std::bad_alloc();
  }
  ~Gunzip() override { inflateEnd(&zlib_); }

 private:
  void Convert(std::string_view& in, ByteBuffer& out, size_t size) override {
    char* const room = out.Room(size);
    zlib_.next_in = reinterpret_cast<const Bytef*>(in.data());
    zlib_.avail_in = static_cast<uInt>(in.size());
    zlib_.next_out = reinterpret_cast<Bytef*>(room);
    zlib_.avail_out = static_cast<uInt>(size);
    const int status = inflate(&zlib_, Z_NO_FLUSH);
    if (status == Z_BUF_ERROR) return;  // It needs more input.
    if (status != Z_OK && status != Z_STREAM_END) Fail("its gzip data is damaged");
    midway_ = status == Z_OK;
    in.remove_prefix(in.size() - zlib_.avail_in);
    out.EndAt(room + size - zlib_.avail_out);
    if (!midway_) inflateReset(&zlib_);  // Another member may follow.
  }

  z_stream zlib_{};
};

class Unzstd : public Filter {
 public:
  using Filter::Filter;

 private:
  void Convert(std::string_view& in, ByteBuffer& out, size_t size) override {
    // zstd takes 16 calls in a row that achieve nothing for an error, as a quiet pipe would cause.
    if (in.empty() && !holds_output_) return;
    ZSTD_inBuffer input{in.data(), in.size(), 0};
    ZSTD_outBuffer output{out.Room(size), size, 0};
    const size_t status = ZSTD_decompressStream(context_.get(), &output, &input);
    if (ZSTD_getErrorCode(status) == ZSTD_error_frameParameter_windowTooLarge) {
      throw Failure("{} needs a window of over 128 MiB, the limit. Unpack it first.", name());
    }
    if (ZSTD_isError(status) != 0) Fail(fmt::format("zstd says \"{}\"", ZSTD_getErrorName(status)));
    midway_ = status != 0;
    holds_output_ = midway_ && output.pos == output.size;
    in.remove_prefix(input.pos);
    out.EndAt(static_cast<char*>(output.dst) + output.pos);
  }

  std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context_{ZSTD_createDCtx(), ZSTD_freeDCtx};
  bool holds_output_ = false;  // It may have more to give without more input.
};

class Utf8Filter : public Filter {
 public:
  Utf8Filter(std::unique_ptr<ByteStream> stream, const std::string& encoding, std::string_view head,
             std::string name)
      : Filter(std::move(stream), head, std::move(name)),
        encoding_(encoding),
        transcoder_(encoding) {}

 private:
  void Convert(std::string_view& in, ByteBuffer& out, size_t /*size*/) override {
    if (!transcoder_.Convert(in, out)) Fail(fmt::format("it is not {} text", encoding_));
  }

  std::string encoding_;
  Transcoder transcoder_;
};

class LinePrefixer : public Filter {
 public:
  LinePrefixer(std::unique_ptr<ByteStream> stream, std::string prefix, char newline,
               std::string_view head, std::string name)
      : Filter(std::move(stream), head, std::move(name)),
        prefix_(std::move(prefix)),
        newline_(newline) {}

 private:
  void Convert(std::string_view& in, ByteBuffer& out, size_t size) override {
    for (const size_t enough = out.size() + size; !in.empty() && out.size() < enough;) {
      if (at_line_start_ && in.front() != '\r' && in.front() != '\n') out.Append(prefix_);
      const size_t end = in.find(newline_);
      at_line_start_ = end != std::string_view::npos;
      const std::string_view line = at_line_start_ ? in.substr(0, end + 1) : in;
      out.Append(line);
      in.remove_prefix(line.size());
    }
  }

  std::string prefix_;
  char newline_;
  bool at_line_start_ = true;
};

}  // namespace

std::unique_ptr<ByteStream> ByteStream::Open(const std::filesystem::path& path, std::string name,
                                             uint64_t& bytes_read) {
  return std::make_unique<FileBytes>(path, std::move(name), bytes_read);
}

bool ByteStream::IsCompressed(std::string_view head) {
  return head.starts_with(kGzipMagic) || head.starts_with(kZlibMagic) ||
         head.starts_with(kZstdMagic) || head.starts_with(kParallelZstdMagic);
}

std::unique_ptr<ByteStream> ByteStream::Decompress(std::unique_ptr<ByteStream> stream,
                                                   std::string_view head, std::string name) {
  if (head.starts_with(kGzipMagic) || head.starts_with(kZlibMagic)) {
    return std::make_unique<Gunzip>(std::move(stream), head, std::move(name));
  }
  return std::make_unique<Unzstd>(std::move(stream), head, std::move(name));
}

std::unique_ptr<ByteStream> ByteStream::ToUtf8(std::unique_ptr<ByteStream> stream,
                                               const std::string& encoding, std::string_view head,
                                               std::string name) {
  return std::make_unique<Utf8Filter>(std::move(stream), encoding, head, std::move(name));
}

std::unique_ptr<ByteStream> ByteStream::PrefixLines(std::unique_ptr<ByteStream> stream,
                                                    std::string prefix, char newline,
                                                    std::string_view head, std::string name) {
  return std::make_unique<LinePrefixer>(std::move(stream), std::move(prefix), newline, head,
                                        std::move(name));
}

}  // namespace tiermix::ingest
