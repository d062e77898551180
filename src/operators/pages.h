#pragma once

#include <vector>

#include "base/byte_buffer.h"

namespace tiermix {

// Packed records, cut into pieces of about `PageBytes` that each fit in a message.
template <size_t PageBytes>
struct alignas(64) Pages {
  // For the next record. One that must stay with the record before it goes on `pages.back()`.
  ByteBuffer& WithRoom() {
    constexpr size_t kLastRecordBytes = 4096;
    if (pages.empty()) pages.emplace_back();  // Most stay small, so the first grows as it must.
    if (pages.back().size() >= PageBytes) pages.emplace_back().Room(PageBytes + kLastRecordBytes);
    return pages.back();
  }

  size_t bytes() const {
    return pages.empty() ? 0 : (pages.size() - 1) * PageBytes + pages.back().size();
  }

  std::vector<ByteBuffer> pages;
};

}  // namespace tiermix
