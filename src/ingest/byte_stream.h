#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

#include "base/byte_buffer.h"

namespace tiermix::ingest {

using Deadline = std::chrono::steady_clock::time_point;

enum class Flow : uint8_t { kMore, kWaiting, kEnded };

// The bytes of a file or a pipe. Throws Failure, naming `name`, if they cannot be had.
class ByteStream {
 public:
  // "-" is stdin. Adds to `bytes_read`, which must outlive the stream.
  static std::unique_ptr<ByteStream> Open(const std::filesystem::path& path, std::string name,
                                          uint64_t& bytes_read);

  // In these, `head` is what has been read from `stream` already.
  static constexpr size_t kMagicBytes = 4;
  static bool IsCompressed(std::string_view head);
  static std::unique_ptr<ByteStream> Decompress(std::unique_ptr<ByteStream> stream,
                                                std::string_view head, std::string name);
  static std::unique_ptr<ByteStream> ToUtf8(std::unique_ptr<ByteStream> stream,
                                            const std::string& encoding, std::string_view head,
                                            std::string name);
  // Puts `prefix` before each line that is not empty.
  static std::unique_ptr<ByteStream> PrefixLines(std::unique_ptr<ByteStream> stream,
                                                 std::string prefix, char newline,
                                                 std::string_view head, std::string name);

  virtual ~ByteStream() = default;

  // Appends up to about `size` bytes, and says kMore; or else appends none.
  virtual Flow Read(ByteBuffer& out, size_t size, Deadline deadline) = 0;
};

}  // namespace tiermix::ingest
