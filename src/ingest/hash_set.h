#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace tiermix::ingest {

// A set of 64-bit hashes, of any size. Past 16 MiB it lies in a file in TMPDIR, whose pages the
// kernel can drop, so it needs no share of the memory budget. Not thread-safe.
class HashSet {
 public:
  HashSet() = default;
  HashSet(const HashSet&) = delete;
  HashSet& operator=(const HashSet&) = delete;
  ~HashSet();

  // Throws Failure if there is no room.
  void Insert(uint64_t hash);
  bool Has(uint64_t hash) const { return !empty() && SlotFor(hash) != 0; }
  bool empty() const { return size_ == 0; }

 private:
  // The one that has the hash, or else the free one that would.
  uint64_t& SlotFor(uint64_t hash) const;
  void Grow();

  std::span<uint64_t> slots_;  // A free one holds 0.
  size_t size_ = 0;
};

}  // namespace tiermix::ingest
