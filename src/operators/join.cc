#include "operators/join.h"

#include <algorithm>

namespace tiermix {

Join::Join(Parts& parts, JoinOptions options)
    : parts_(parts), options_(std::move(options)), lanes_(parts.lanes.size()) {}

uint64_t Join::Run(Batch& batch, Effect effect, Day first_day) {
  size_t trades = 0;
  for (const Chunk& chunk : batch) trades += chunk.trades.size();
  if (trades == 0) return 0;
  effect_ = effect;
  const Router route = router();
  if (effect == Effect::kAdd) parts_.hot.SplitSpikes(batch, first_day);

  parts_.lanes.Deal(batch.size(), trades, [&](size_t lane, size_t chunk) {
    PreAggregate(lanes_[lane], batch[chunk].trades, first_day);
    if (effect == Effect::kAdd && !signed_) {
      parts_.exchange.SendTrades(lane, batch[chunk].trades);
      parts_.journal.AddTrades(lane, batch[chunk].trades);
    }
    Route(lanes_[lane], batch[chunk].trades, route);
  });
  parts_.lanes.Deal(kShards, trades, [&](size_t lane, size_t shard) {
    ResolveCold(lanes_[lane], shard, route);
    ResolveHot(lanes_[lane], shard);
  });
  parts_.lanes.Deal(kShards, trades, [&](size_t lane, size_t shard) { Emit(lane, shard); });
  parts_.combiner.Deliver();

  uint64_t skipped = 0;
  bool cooled = false;
  for (Lane& lane : lanes_) {
    Settle(lane);
    skipped += std::exchange(lane.skipped, 0);
    cooled |= std::exchange(lane.cooled, false);
  }
  if (cooled) parts_.hot.MergeCooled();
  return skipped;
}

void Join::AddSigned(Batch& batch) {
  signed_ = true;
  Run(batch, Effect::kAdd);
  signed_ = false;
}

void Join::PreAggregate(Lane& lane, std::vector<Trade>& trades, Day first_day) {
  size_t kept = 0;
  for (const Trade& trade : trades) {
    if (trade.day < first_day) {
      ++lane.skipped;
      continue;
    }
    const uint32_t hash =
        trade.buyer.hash() + 3 * trade.seller.hash() + static_cast<uint32_t>(trade.day);
    Trade* held = lane.folder.Find(hash, std::span(trades).first(kept), [&](const Trade& other) {
      return other.day == trade.day && other.buyer == trade.buyer && other.seller == trade.seller;
    });
    if (held != nullptr) {
      held->sums += trade.sums;
      held->records += trade.records;
      continue;
    }
    lane.oldest = std::min(lane.oldest, trade.day);
    lane.newest = std::max(lane.newest, trade.day);
    trades[kept++] = trade;
  }
  trades.resize(kept);
}

void Join::Route(Lane& lane, std::span<const Trade> trades, const Router& route) const {
  lane.tallies.resize(parts_.hot.entries().size());
  lane.day_trades.resize(std::max(lane.day_trades.size(), size_t{1} + Number(lane.newest)));
  for (const Trade& trade : trades) {
    lane.day_trades[Number(trade.day)] += trade.records;
    if (trade.records <= 0) lane.taken_back.push_back(trade.day);
    const size_t seller_shard = ShardOf(trade.seller.hash());
    const std::optional<uint32_t> hot = parts_.hot.Find(trade.seller);
    if (!hot) {
      lane.cold[seller_shard].push_back(&trade);
      continue;
    }
    Tally& tally = lane.tallies[*hot];
    if (tally.trades == 0) lane.hot_traded[seller_shard].push_back(*hot);
    tally.trades += trade.records;
    tally.days.Add(DaySet(trade.day));
    lane.hot[route.ShardFor(trade, /*hot=*/true)].push_back({&trade, *hot});
  }
}

void Join::ResolveCold(Lane& lane, size_t shard, const Router& route) {
  std::vector<const Trade*>& trades = lane.gathered;
  trades.clear();
  for (const Lane& source : lanes_) {
    trades.insert(trades.end(), source.cold[shard].begin(), source.cold[shard].end());
  }
  if (trades.empty()) return;

  const auto sellers = parts_.state.sellers[shard].Fetch(
      trades.size(), [&](size_t i) -> const Id& { return trades[i]->seller; });
  for (size_t i = 0; i < trades.size(); ++i) {
    const Trade& trade = *trades[i];
    Seller& seller = *sellers[i];
    Count(seller, {trade.records, DaySet(trade.day)});
    if (parts_.hot.ShouldSplit(seller.trades)) lane.heated.push_back(&seller);
    lane.placed[route.ShardFor(trade, /*hot=*/false)].push_back({&trade, seller.placement});
  }
  if (effect_ == Effect::kAdd) parts_.state.postings.active().FileCold(shard, trades);
}

void Join::ResolveHot(Lane& lane, size_t shard) {
  for (Lane& source : lanes_) {
    for (const uint32_t number : source.hot_traded[shard]) {
      HotSellers::Entry& hot = parts_.hot[number];
      Seller& seller = parts_.state.sellers[shard].Fetch(hot.id);
      Count(seller, std::exchange(source.tallies[number], {}));
      hot.trades = seller.trades;
      hot.placement = seller.placement;
      if (effect_ == Effect::kAdd) {
        hot.slices = &parts_.state.postings.active().SlicesOf(shard, hot.id);
      }
      lane.cooled |= parts_.hot.ShouldMerge(hot);
    }
  }
}

void Join::Count(Seller& seller, const Tally& tally) {
  if (effect_ == Effect::kAdd) {
    seller.trades += tally.trades;
    seller.days.Add(tally.days);
    seller.flags.used = true;
  } else if (effect_ == Effect::kExpire) {
    seller.trades -= tally.trades;
    if (seller.trades == 0) seller.days = DaySet();
  } else {
    return;
  }
  parts_.state.sellers[ShardOf(seller.id.hash())].MarkDirty(seller);
}

void Join::Emit(size_t lane, size_t shard) {
  const bool minus = effect_ == Effect::kExpire || effect_ == Effect::kUncount;
  Combiner::Outbox& outbox = parts_.combiner.outbox(lane);
  const auto emit = [&](const Trade& trade, const Placement& placement) {
    const Bucket bucket = parts_.state.labels.BucketOf(placement.For(trade.buyer.hash()));
    outbox.Add(trade.buyer, bucket, minus ? -trade.sums : trade.sums);
  };
  for (const Lane& source : lanes_) {
    for (const auto& [trade, placement] : source.placed[shard]) __builtin_prefetch(trade);
    for (const auto& [trade, number] : source.hot[shard]) __builtin_prefetch(trade);
    for (const auto& [trade, placement] : source.placed[shard]) emit(*trade, placement);
    for (const auto& [trade, number] : source.hot[shard]) {
      const HotSellers::Entry& hot = parts_.hot[number];
      if (effect_ == Effect::kAdd) {
        parts_.state.postings.active().FileSliced(shard, *hot.slices, *trade);
      }
      emit(*trade, hot.placement);
    }
    work_[shard] += source.placed[shard].size() + source.hot[shard].size();
  }
}

// Passes on what a lane has counted, and readies it for the next batch.
void Join::Settle(Lane& lane) {
  const int sign = effect_ == Effect::kAdd ? 1 : effect_ == Effect::kExpire ? -1 : 0;
  for (Day day = lane.oldest; day <= lane.newest; day = day + 1) {
    const int64_t trades = sign * std::exchange(lane.day_trades[Number(day)], 0);
    if (trades != 0) parts_.window.CountTrades(day, trades);
  }
  for (const Day day : lane.taken_back) {
    if (effect_ == Effect::kAdd) parts_.window.CountTakenBack(day);
  }
  lane.taken_back.clear();
  lane.oldest = Day{INT32_MAX};
  lane.newest = Day{};

  for (const Seller* seller : lane.heated) parts_.hot.Split(seller->id, seller->trades);
  lane.heated.clear();
  for (size_t shard = 0; shard < kShards; ++shard) {
    ClearScratch(lane.cold[shard]);
    ClearScratch(lane.hot[shard]);
    ClearScratch(lane.placed[shard]);
    lane.hot_traded[shard].clear();
  }
}

}  // namespace tiermix
