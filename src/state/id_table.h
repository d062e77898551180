#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "base/arena.h"
#include "state/shard.h"

namespace tiermix {

// One shard's entries by id. `Entry` has a member `id`.
//
// It differs from a general hash map in three ways that tiermix needs: entries never move, lookups
// come in batches whose cache misses overlap, and the index lies in hash order, so that a range of
// hashes can be visited without a scan. Not thread-safe.
template <typename Entry>
class IdTable {
 public:
  // Sets `found[i]` to the entry for `id_at(i)`, adding a default one if there is none.
  template <typename IdAt>
  void FindOrAdd(size_t count, IdAt id_at, std::vector<Entry*>& found) {
    Reserve(size_ + count);
    for (size_t i = 0; i < count; ++i) __builtin_prefetch(&slots_[Home(id_at(i).hash())]);
    found.resize(count);
    for (size_t i = 0; i < count; ++i) __builtin_prefetch(found[i] = Likely(id_at(i).hash()));
    // A long id lies in the arena, one more miss away (bench/everything).
    for (size_t i = 0; arena_.bytes() != 0 && i < count; ++i) {
      if (found[i] != nullptr) __builtin_prefetch(found[i]->id.encoding().data());
    }
    for (size_t i = 0; i < count; ++i) found[i] = &FindOrAddReserved(id_at(i));
  }

  Entry& FindOrAdd(const Id& id) {
    Reserve(size_ + 1);
    return FindOrAddReserved(id);
  }

  Entry* Find(const Id& id) const {
    const Slot slot = slots_[Probe(id)];
    return slot.empty() ? nullptr : &At(slot);
  }

  // In the order that they were added.
  template <typename Visit>
  void ForEach(Visit visit) const {
    for (size_t i = 0; i < size_; ++i) visit(blocks_[i / kBlockEntries][i % kBlockEntries]);
  }

  // `range` lies within this table's shard.
  template <typename Visit>
  void ForEachIn(HashRange range, Visit visit) const {
    constexpr size_t kLookAhead = 12;
    const size_t last_home = Home(range.last);
    for (size_t i = Home(range.first); i <= last_home || !slots_[i].empty(); ++i) {
      if (i + kLookAhead <= last_home && !slots_[i + kLookAhead].empty()) {
        __builtin_prefetch(&At(slots_[i + kLookAhead]));
      }
      const Slot slot = slots_[i];
      if (!slot.empty() && slot.hash >= range.first && slot.hash <= range.last) visit(At(slot));
    }
  }

  // Holds the long ids, and whatever else the entries point to.
  Arena& arena() { return arena_; }

  size_t size() const { return size_; }
  size_t bytes() const {
    return slots_.capacity() * sizeof(Slot) + size_ * sizeof(Entry) + arena_.bytes();
  }

 private:
  static constexpr size_t kBlockEntries = 256;

  struct Slot {
    IdHash hash = 0;
    uint32_t number = 0;  // The entry's index, plus one.

    bool empty() const { return number == 0; }
  };

  size_t Home(IdHash hash) const { return static_cast<IdHash>(hash << kShardBits) * homes_ >> 32; }

  Entry& At(Slot slot) const {
    return blocks_[(slot.number - 1) / kBlockEntries][(slot.number - 1) % kBlockEntries];
  }

  // Found without touching any entry.
  Entry* Likely(IdHash hash) const {
    size_t i = Home(hash);
    while (!slots_[i].empty() && slots_[i].hash != hash) ++i;
    return slots_[i].empty() ? nullptr : &At(slots_[i]);
  }

  // The slot that holds `id`, or the empty one where it belongs.
  size_t Probe(const Id& id) const {
    size_t i = Home(id.hash());
    while (!slots_[i].empty() && (slots_[i].hash != id.hash() || !(At(slots_[i]).id == id))) ++i;
    return i;
  }

  Entry& FindOrAddReserved(const Id& id) {
    const size_t i = Probe(id);
    if (!slots_[i].empty()) return At(slots_[i]);
    if (size_ % kBlockEntries == 0) blocks_.push_back(std::make_unique<Entry[]>(kBlockEntries));
    Fill(i, {id.hash(), static_cast<uint32_t>(++size_)});
    Entry& entry = At(slots_[i]);
    entry.id = id.KeptIn(arena_);
    NoteDetour(i - Home(id.hash()));
    return entry;
  }

  // Sweeps and copies bring ids in hash order, and so crowd one end of an index that is sized for
  // those seen so far. Once passing them has cost as much as a larger index would, that is made.
  void NoteDetour(size_t slots) {
    constexpr size_t kDetoursPerHome = 8;
    constexpr size_t kMostHomesPerEntry = 256;
    detours_ += slots;
    if (detours_ > kDetoursPerHome * homes_ && homes_ < kMostHomesPerEntry * size_ / 2) {
      Reindex(2 * homes_);
    }
  }

  // Probes never wrap around: the last slot is always empty.
  void Fill(size_t i, Slot slot) {
    slots_[i] = slot;
    if (i + 1 == slots_.size()) slots_.emplace_back();
  }

  void Reserve(size_t entries) {
    if (entries * 8 > homes_ * 5) Reindex(entries * 3);
  }

  [[gnu::noinline]] void Reindex(size_t homes) {
    constexpr size_t kRoomToSpill = 256;
    homes_ = homes;
    detours_ = 0;
    const std::vector<Slot> old = std::exchange(slots_, {});
    slots_.reserve(homes_ + kRoomToSpill);
    slots_.resize(homes_ + 1);
    for (const Slot slot : old) {
      if (slot.empty()) continue;
      size_t i = Home(slot.hash);
      while (!slots_[i].empty()) ++i;
      Fill(i, slot);
    }
  }

  std::vector<Slot> slots_{2};
  size_t homes_ = 1;
  size_t detours_ = 0;  // Slots that new entries have passed since the index was made.
  std::vector<std::unique_ptr<Entry[]>> blocks_;
  size_t size_ = 0;
  Arena arena_;
};

}  // namespace tiermix
