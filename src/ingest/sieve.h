#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

#include "ingest/revived_ids.h"
#include "model/batch.h"

// Takes from a chunk what earlier runs have counted.
namespace tiermix::ingest {

// Passes over a vector once, keeping some of its elements in place.
template <typename T>
class Sieve {
 public:
  explicit Sieve(std::vector<T>& items) : items_(items) {}
  ~Sieve() { items_.erase(items_.begin() + kept_, items_.begin() + next_); }

  const T& next() const { return items_[next_]; }
  void Drop(size_t count) { next_ += count; }
  void Keep(size_t count) {
    if (kept_ != next_) std::move(&items_[next_], &items_[next_] + count, &items_[kept_]);
    kept_ += count;
    next_ += count;
  }

 private:
  std::vector<T>& items_;
  size_t kept_ = 0;
  size_t next_ = 0;
};

// A Sieve for whichever kind of entry a stream adds to a chunk.
class ChunkSieve {
 public:
  ChunkSieve(Chunk& chunk, RevivedIds& revived)
      : chunk_(chunk),
        revived_(revived),
        trades_(chunk.trades),
        versions_(chunk.versions),
        sellers_(chunk.sellers) {}

  void Keep(size_t count) {
    if (!chunk_.versions.empty()) return versions_.Keep(count);
    chunk_.sellers.empty() ? trades_.Keep(count) : sellers_.Keep(count);
  }

  void Revive(size_t count) {
    if (chunk_.versions.empty()) return Keep(count);
    for (; count > 0; --count) {
      revived_.Add(versions_.next());
      versions_.Keep(1);
    }
  }

  // A revived version must not outlast those that follow it, so they are applied again.
  void Drop(size_t count) {
    if (chunk_.versions.empty()) {
      return chunk_.sellers.empty() ? trades_.Drop(count) : sellers_.Drop(count);
    }
    for (; count > 0; --count) revived_.Has(versions_.next()) ? Revive(1) : versions_.Drop(1);
  }

 private:
  const Chunk& chunk_;
  RevivedIds& revived_;
  Sieve<Trade> trades_;
  Sieve<TradeVersion> versions_;
  Sieve<SellerRecord> sellers_;
};

}  // namespace tiermix::ingest
