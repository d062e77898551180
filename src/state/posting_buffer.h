#pragma once

#include <absl/functional/function_ref.h>

#include <map>
#include <span>
#include <vector>

#include "state/id_table.h"
#include "state/posting.h"
#include "state/run.h"

namespace tiermix {

// The postings filed since a checkpoint. Each hangs on a chain: a cold seller has one, and a split
// seller has one more for each slice of its buyers, so that several threads can file at once.
class PostingBuffer {
 public:
  // A chain's newest posting. Each points to the one before.
  using Chain = const char*;
  using Slices = PerShard<Chain>;

  // These two are for the thread that has `shard`, which is the sellers' shard.
  void FileCold(size_t shard, std::span<const Trade* const> trades);
  Slices& SlicesOf(size_t shard, const Id& seller);

  // For the thread that has `shard`, which is any, so long as no other files in the same slice.
  void FileSliced(size_t shard, Slices& slices, const Trade& trade) {
    Shard& own = shards_[shard];
    own.Push(slices[ShardOf(trade.buyer.hash())], trade, own.sliced);
  }

  void Read(Stretch stretch, absl::FunctionRef<void(const Trade&)> visit) const;

  // One shard's sellers as writes to the store, by day, each buyer's postings folded into one.
  // Days before `first_day` are left out.
  std::map<Day, Run> Pack(size_t shard, Day first_day) const;
  // Frees a packed shard's sellers and cold postings. Sliced ones lie in every shard, and stay.
  void DropCold(size_t shard);

  Day oldest_day() const;
  size_t bytes() const;
  size_t sliced_bytes() const;
  // The most by which the cold postings can grow when packed, as each day repeats its seller's id.
  size_t growth_bytes() const;

 private:
  struct Chains {
    Id id;
    Chain cold = nullptr;
    std::unique_ptr<Slices> slices;
  };

  struct alignas(64) Shard {
    void Push(Chain& chain, const Trade& trade, Arena& postings);

    IdTable<Chains> sellers;
    Arena cold;
    Arena sliced;
    std::vector<Chains*> located;
    size_t split_sellers = 0;
    size_t growth_bytes = 0;
    Day oldest_day{INT32_MAX};
  };

  PerShard<Shard> shards_;
};

// The last byte of a stored posting list's key. A cold list's is left off.
inline constexpr uint8_t kColdSlice = 0;
constexpr uint8_t SliceOf(size_t buyer_shard) { return static_cast<uint8_t>(buyer_shard + 1); }

}  // namespace tiermix
