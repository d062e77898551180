#include "state/run.h"

#include <algorithm>
#include <cstring>
#include <vector>

namespace tiermix {
namespace {

Write TakeWrite(const char*& in) {
  const uint64_t head = TakeVarint(in);
  const size_t value_size = TakeVarint(in);
  const std::string_view key(in, head >> 1);
  in = key.end() + value_size;
  return {static_cast<Write::Kind>(head & 1), key, {key.end(), value_size}};
}

// A write, under enough of its key to settle nearly every comparison.
struct Handle {
  uint64_t prefix;
  const char* packed;

  Write write() const {
    const char* in = packed;
    return TakeWrite(in);
  }
  bool operator<(const Handle& other) const {
    if (prefix != other.prefix) return prefix < other.prefix;
    return std::pair(write().key, packed) < std::pair(other.write().key, other.packed);
  }
  bool SameKey(const Handle& other) const {
    return prefix == other.prefix && write().key == other.write().key;
  }
};

uint64_t Prefix(std::string_view key) {
  uint64_t prefix = 0;
  if (key.size() >= sizeof(prefix)) {
    std::memcpy(&prefix, key.data(), sizeof(prefix));
  } else {
    std::memcpy(&prefix, key.data(), key.size());
  }
  return __builtin_bswap64(prefix);
}

}  // namespace

void Run::ForEachInKeyOrder(absl::FunctionRef<void(const Write&)> visit) const {
  // A large run has left the cache by now, and each write says where the next begins.
  constexpr size_t kBytesAhead = 1024;
  constexpr size_t kWritesAhead = 16;
  std::vector<Handle> handles;
  for (const char* in = bytes_.view().begin(); in != bytes_.view().end();) {
    const char* packed = in;
    __builtin_prefetch(in + std::min<size_t>(kBytesAhead, bytes_.view().end() - in));
    handles.push_back({Prefix(TakeWrite(in).key), packed});
  }
  if (!std::is_sorted(handles.begin(), handles.end())) std::sort(handles.begin(), handles.end());
  for (size_t i = 0; i < handles.size(); ++i) {
    if (i + kWritesAhead < handles.size()) __builtin_prefetch(handles[i + kWritesAhead].packed);
    if (i + 1 == handles.size() || !handles[i].SameKey(handles[i + 1])) visit(handles[i].write());
  }
}

}  // namespace tiermix
