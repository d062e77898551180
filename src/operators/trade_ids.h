#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "model/batch.h"
#include "operators/parts.h"
#include "operators/provisional.h"

namespace tiermix {

// Turns versions of trades into signed trades, so that nothing after it sees an id. It works by the
// id's shard, since a deletion names no buyer and an update may name another.
//
// A held version is in the postings exactly if it fails nothing and the window says it is live. A
// version that replaces it takes it back: the same trade, negated, on the same day.
//
// In a job of several tasks those postings are in the buyer's task, which journals them itself.
class TradeIds {
 public:
  // Since the task was opened.
  struct Counts {
    uint64_t repeated = 0;    // Versions that changed nothing.
    uint64_t taken_back = 0;  // Trades that were updated or deleted, or left the filter.
    uint64_t too_old = 0;
  };

  explicit TradeIds(Parts& parts);

  // Applies the batch's versions in log order, journals them, and returns the signed trades, which
  // borrow from the batch. Trades before `held_from` are as good as forgotten. A record that keeps
  // parts of a trade that is not held moves to its chunk's `rejected`.
  Batch& Resolve(Batch& batch, Day held_from);

  // Sets trades as a journal has them, and returns the signed trades likewise.
  Batch& Restore(std::string_view packed_images);

  // Journals the ids in `range` as they stand. The caller journals the postings before `filed_end`.
  void Journal(HashRange range, Day filed_end);

  const Counts& counts() const { return counts_; }

 private:
  // A version's business in one shard.
  struct Visit {
    const TradeVersion* version;
    uint32_t chunk;
    bool to_former;

    const Id& id() const { return to_former ? version->former_id : version->id; }
  };

  struct alignas(64) Lane {
    PerShard<std::vector<Visit>> visits;
    bool has_changed_key = false;

    std::vector<Visit> gathered;
    Chunk* out = nullptr;
    std::vector<LetterPlace> refused;
    std::vector<TradeVersion> loans;
    Day newest_held{};
    Day newest_counted{};
    Counts counts;
  };

  void Run(const Batch& batch);
  void Deal(Lane& lane, const Batch& batch, uint32_t chunk);
  std::span<HeldTrade* const> Fetch(Lane& lane, size_t shard);
  void ApplyInOneLane(const Batch& batch, PerShard<std::span<HeldTrade* const>> held);
  void Apply(Lane& lane, const Visit& visit, HeldTrade& held, HeldTrade* former);
  void Lend(Lane& lane, const TradeVersion& request, const HeldTrade& held) const;
  // Fills in what the record leaves to the held version.
  void Complete(Lane& lane, TradeVersion::Parts kept, const HeldTrade& held, LatestVersion& next);
  // With no `next`, deletes.
  void Replace(Lane& lane, HeldTrade& held, const LatestVersion* next);
  void Settle(Lane& lane);

  bool IsHeld(const HeldTrade& held) const { return !held.empty() && Day{held.day} >= held_from_; }
  bool IsCounted(const LatestVersion& version) const {
    return version.failed == 0 && parts_.window.IsLive(version.trade);
  }

  Parts& parts_;
  std::vector<Lane> lanes_;
  Batch signed_;  // A chunk for each lane.
  Batch images_;
  bool restoring_ = false;
  Day held_from_{};
  Counts counts_;
};

}  // namespace tiermix
