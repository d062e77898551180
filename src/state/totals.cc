#include "state/totals.h"

#include <bit>
#include <cstring>

namespace tiermix {

static_assert(sizeof(BuyerTotals) == 64);

char* BuyerTotals::spilled() const {
  char* data = nullptr;
  std::memcpy(static_cast<void*>(&data), bytes.data(), sizeof(data));
  return data;
}

void BuyerTotals::Assign(PackedTotals totals, Arena& arena) {
  if (totals.size() > (spill_bits == 0 ? bytes.size() : size_t{1} << spill_bits)) {
    spill_bits = static_cast<uint8_t>(std::bit_width(totals.size()));
    const char* data = arena.Allocate(size_t{1} << spill_bits);
    std::memcpy(bytes.data(), static_cast<const void*>(&data), sizeof(data));
  }
  std::ranges::copy(totals, spill_bits == 0 ? bytes.data() : spilled());
  size = static_cast<uint16_t>(totals.size());
}

void BuyerTotals::Add(Bucket bucket, const Sums& sums, Arena& arena) {
  std::array<char, kMaxTotalsBytes> sum;
  Assign({sum.data(), AddToTotals(packed(), bucket, sums, sum.data())}, arena);
}

void BuyerTotals::Absorb(PackedTotals stored, Arena& arena) {
  std::array<char, kMaxTotalsBytes> sum;
  Assign(size == 0 ? stored : PackedTotals(sum.data(), AddTotals(stored, packed(), sum.data())),
         arena);
}

void TotalsShard::Apply(std::span<const Change* const> changes, bool track) {
  const std::scoped_lock lock(*mutex_);
  const auto buyers =
      cache_.Locate(changes.size(), [&](size_t i) -> const Id& { return changes[i]->buyer; });
  for (const BuyerTotals* totals : buyers) __builtin_prefetch(totals->packed().data());
  for (size_t i = 0; i < changes.size(); ++i) {
    BuyerTotals& totals = *buyers[i];
    if (track && !totals.flags.changed) {
      totals.flags.was_empty = totals.size == 0;
      totals.flags.changed = true;
      changed_.push_back(&totals);
    }
    // Only a buyer who comes back is worth keeping, and only if its row will be read.
    totals.flags.used = track && totals.size != 0;
    totals.Add(changes[i]->bucket, changes[i]->sums, cache_.table().arena());
    cache_.MarkDirty(totals);
    added_.all += changes[i]->sums.count;
    added_.unrated += changes[i]->bucket == Bucket::kUnrated ? changes[i]->sums.count : 0;
  }
}

void TotalsShard::LoadChanged() {
  const std::scoped_lock lock(*mutex_);
  cache_.Load(std::span(changed_).subspan(std::exchange(changed_loaded_, changed_.size())));
}

void TotalsShard::TakeChanged(RowBlock& rows) {
  LoadChanged();
  const std::scoped_lock lock(*mutex_);
  ++takes_;
  taken_.clear();
  for (BuyerTotals* totals : changed_) {
    taken_.push_back(totals->id.hash());
    totals->flags.changed = false;
    if (totals->size != 0 || !totals->flags.was_empty) rows.Add({totals->id, totals->packed()});
  }
  changed_.clear();
  changed_loaded_ = 0;
}

// A changed entry is loaded before it is taken, and stays until a checkpoint has it. So one that is
// neither changed nor loaded is all in the store, which holds only what is committed.
TotalsShard::Whereabouts TotalsShard::Peek(const Id& buyer, uint64_t committed_takes,
                                           std::string& totals) const {
  const std::scoped_lock lock(*mutex_);
  const BuyerTotals* held = cache_.table().Find(buyer);
  if (held == nullptr) return Whereabouts::kInStore;
  if (held->flags.changed) return Whereabouts::kInFlight;
  if (takes_ > committed_takes && std::ranges::find(taken_, buyer.hash()) != taken_.end()) {
    return Whereabouts::kInFlight;
  }
  if (!held->flags.loaded) return Whereabouts::kInStore;
  totals = held->packed();
  return Whereabouts::kInMemory;
}

void TotalsShard::Scan(HashRange buyers, RowBlock& rows) {
  const std::scoped_lock lock(*mutex_);
  cache_.Scan(buyers, [&](const BuyerTotals& totals) {
    if (totals.size != 0) rows.Add({totals.id, totals.packed()});
  });
}

void TotalsShard::Find(const Id& buyer, RowBlock& rows) {
  const std::scoped_lock lock(*mutex_);
  const BuyerTotals& totals = cache_.Fetch(buyer);
  if (totals.size != 0) rows.Add({totals.id, totals.packed()});
}

void TotalsShard::Draft() {
  const std::scoped_lock lock(*mutex_);
  cache_.Draft();
}

Run TotalsShard::Freeze() {
  const std::scoped_lock lock(*mutex_);
  added_ = {};
  return cache_.Freeze();
}

void TotalsShard::Evict(Eviction eviction) {
  const std::scoped_lock lock(*mutex_);
  cache_.Evict(eviction);
  changed_.clear();
  changed_loaded_ = 0;
  cache_.table().ForEach([&](BuyerTotals& totals) {
    if (totals.flags.changed) changed_.push_back(&totals);
  });
}

}  // namespace tiermix
