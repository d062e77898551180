#pragma once

#include <absl/functional/any_invocable.h>
#include <absl/functional/function_ref.h>

#include <cstdint>
#include <string_view>

#include "base/byte_buffer.h"
#include "base/varint.h"

namespace tiermix {

struct Write {
  // Putting an empty value deletes the key.
  enum Kind : uint8_t { kPut, kMerge };

  Kind kind = kPut;
  std::string_view key;
  std::string_view value;
};

// Writes packed in memory on their way to a file. Of several to one key, only the last counts.
class Run {
 public:
  void Add(const Write& write) {
    char* out = bytes_.Room(2 * kMaxVarintBytes + write.key.size() + write.value.size());
    out = PutVarint(PutVarint(out, write.key.size() << 1 | write.kind), write.value.size());
    out = std::copy(write.key.begin(), write.key.end(), out);
    bytes_.EndAt(std::copy(write.value.begin(), write.value.end(), out));
  }

  void ForEachInKeyOrder(absl::FunctionRef<void(const Write&)> visit) const;

  size_t bytes() const { return bytes_.size(); }

 private:
  ByteBuffer bytes_;
};

// A run that is taken once, as its turn to be written comes. It need not exist before.
struct PendingRun {
  static PendingRun Of(Run run) {
    const size_t bytes = run.bytes();
    return {bytes, [held = std::move(run)]() mutable { return std::move(held); }};
  }

  size_t bytes = 0;  // Roughly, but 0 only if it is empty.
  absl::AnyInvocable<Run()> take;
};

}  // namespace tiermix
