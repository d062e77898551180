#pragma once

#include <array>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "model/row.h"
#include "state/cache.h"

namespace tiermix {

// The one kind of value past the join. A trade is a plus, expiry a minus, a level change both.
struct Change {
  Id buyer;
  Sums sums;
  Bucket bucket{};
};

// One buyer's packed totals, in a cache line if they fit.
struct alignas(64) BuyerTotals {
  struct Scratch {};

  PackedTotals packed() const { return {spill_bits == 0 ? bytes.data() : spilled(), size}; }
  void Add(Bucket bucket, const Sums& sums, Arena& arena);
  void Absorb(PackedTotals stored, Arena& arena);
  std::string_view Pack(Scratch& /*unused*/) const { return packed(); }

  Id id;
  CacheFlags flags;
  uint8_t spill_bits = 0;  // If not 0, `bytes` points to 2^spill_bits bytes in the arena.
  uint16_t size = 0;
  std::array<char, 44> bytes{};

 private:
  char* spilled() const;
  void Assign(PackedTotals totals, Arena& arena);
};

// One shard of buyers. A change to a buyer who is not in memory reads nothing; what the store holds
// is added only when the row is wanted.
//
// One thread has it at a time, but any may Peek. For that, each call takes a lock, once.
class TotalsShard {
 public:
  enum class Whereabouts : uint8_t { kInMemory, kInStore, kInFlight };

  explicit TotalsShard(const Store& store) : cache_(store, Space::kTotals) {}

  // With `track`, remembers the buyers for TakeChanged.
  void Apply(std::span<const Change* const> changes, bool track);

  // Reads what TakeChanged would have to, so that it is quick.
  void LoadChanged();
  void TakeChanged(RowBlock& rows);
  size_t changed() const { return changed_.size(); }

  // How often TakeChanged has been called.
  uint64_t takes() const { return takes_; }

  // Where a buyer's committed totals are, given that the first `committed_takes` are committed. If
  // that is memory, copies them. It holds only while changes are tracked.
  Whereabouts Peek(const Id& buyer, uint64_t committed_takes, std::string& totals) const;

  // Adds the rows of those who have one.
  void Scan(HashRange buyers, RowBlock& rows);
  void Find(const Id& buyer, RowBlock& rows);

  // What has been added since the last Freeze.
  PayCounts added() const { return added_; }

  void Draft();
  Run Freeze();
  void Evict(Eviction eviction);
  bool littered() const { return cache_.littered(); }
  size_t bytes() const {
    return cache_.bytes() + changed_.capacity() * sizeof(void*) +
           taken_.capacity() * sizeof(IdHash);
  }
  size_t dirty_bytes() const { return cache_.dirty_bytes(); }

 private:
  std::unique_ptr<std::mutex> mutex_ = std::make_unique<std::mutex>();
  Cache<BuyerTotals> cache_;
  std::vector<BuyerTotals*> changed_;
  size_t changed_loaded_ = 0;  // How many at its start.
  std::vector<IdHash> taken_;  // By the last take.
  uint64_t takes_ = 0;
  PayCounts added_;
};

}  // namespace tiermix
