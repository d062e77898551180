#pragma once

#include <cstdint>
#include <vector>

#include "model/batch.h"
#include "operators/parts.h"
#include "operators/router.h"

namespace tiermix {

// Takes trades to their buyers' totals, under their sellers' levels. A batch passes four stages,
// each parallel, and within each every shard has one owner:
//
//   Route    by chunk            fold repeats, send other tasks theirs, and pick the join's shard
//   Resolve  by seller's shard   fetch the seller, count its trades, file a cold seller's postings
//   Emit     by routed shard     file a hot seller's postings, and turn each trade into a change
//   Deliver  by buyer's shard    add the changes to the totals
//
// A hot seller's shard sees one tally for each lane, however many trades there are.
class Join {
 public:
  enum class Effect : uint8_t {
    kAdd,      // New trades.
    kExpire,   // Stored ones leave the window.
    kRecount,  // Stored ones are added to the totals, and nothing else changes.
    kUncount,  // Likewise, subtracted.
  };

  Join(Parts& parts, JoinOptions options);

  // Skips the trades before `first_day`, and returns how many those were. Rearranges the batch.
  uint64_t Run(Batch& batch, Effect effect, Day first_day = {});
  // Adds what TradeIds emits. That is not journaled, since the versions behind it are.
  void AddSigned(Batch& batch);

  Router router() const { return {options_, parts_.state.progress.known_sellers()}; }
  // Trades joined on each shard.
  const PerShard<uint64_t>& work() const { return work_; }

 private:
  struct HotTrade {
    const Trade* trade;
    uint32_t seller;
  };
  struct PlacedTrade {
    const Trade* trade;
    Placement placement;
  };
  struct Tally {
    int64_t trades = 0;
    DaySet days;
  };

  struct alignas(64) Lane {
    // From Route.
    PerShard<std::vector<const Trade*>> cold;    // By seller's shard.
    PerShard<std::vector<uint32_t>> hot_traded;  // Likewise.
    PerShard<std::vector<HotTrade>> hot;         // By routed shard.
    std::vector<Tally> tallies;                  // By hot seller.
    std::vector<int64_t> day_trades;             // By day.
    std::vector<Day> taken_back;
    Day oldest{INT32_MAX};
    Day newest{};
    uint64_t skipped = 0;
    Folder folder;

    // From Resolve.
    PerShard<std::vector<PlacedTrade>> placed;  // By routed shard.
    std::vector<const Seller*> heated;
    bool cooled = false;
    std::vector<const Trade*> gathered;
  };

  static void PreAggregate(Lane& lane, std::vector<Trade>& trades, Day first_day);
  void Route(Lane& lane, std::span<const Trade> trades, const Router& route) const;
  void ResolveCold(Lane& lane, size_t shard, const Router& route);
  void ResolveHot(Lane& lane, size_t shard);
  void Count(Seller& seller, const Tally& tally);
  void Emit(size_t lane, size_t shard);
  void Settle(Lane& lane);

  Parts& parts_;
  JoinOptions options_;
  std::vector<Lane> lanes_;
  Effect effect_ = Effect::kAdd;
  bool signed_ = false;
  PerShard<uint64_t> work_{};
};

}  // namespace tiermix
