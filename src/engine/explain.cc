#include "engine/explain.h"

#include <algorithm>

#include "operators/task.h"
#include "sink/json.h"

namespace tiermix {

Explainer::Explainer(Task& task, std::span<const Id> buyers) : task_(task) {
  for (const Id& buyer : buyers) found_[buyer];
}

// Hashes spread cold sellers evenly. A split seller is a lump, and gets a stretch of its own.
Stretch Explainer::NextStretch(size_t budget) const {
  const auto first = static_cast<IdHash>(next_seller_);
  uint64_t next_split = kHashes;
  int64_t cold_trades = task_.parts().window.Trades();
  for (const HotSellers::Entry& hot : task_.parts().hot.entries()) {
    if (hot.id.hash() >= first) next_split = std::min<uint64_t>(next_split, hot.id.hash());
    cold_trades -= hot.trades;
  }
  if (next_split == first) {
    return {PositionOf(first, found_.begin()->first.hash()),
            PositionOf(first, found_.rbegin()->first.hash())};
  }
  const uint64_t width =
      kHashes / static_cast<uint64_t>(std::max<int64_t>(cold_trades, 1)) * budget;
  const auto last = static_cast<IdHash>(std::min(next_seller_ + width, next_split - 1));
  return {PositionOf(first, 0), PositionOf(last, UINT32_MAX)};
}

bool Explainer::Step(size_t budget) {
  const Parts& parts = task_.parts();
  // A stretch costs a seek for each day, so the budget is not divided.
  std::vector<Postings::Query> queries;
  while (queries.size() < parts.lanes.threads() && next_seller_ < kHashes) {
    queries.push_back({NextStretch(budget)});
    next_seller_ = uint64_t{SellerAt(queries.back().stretch.last)} + 1;
  }
  const std::vector<Day> days = parts.window.Days();
  Batch theirs(queries.size());
  parts.lanes.Deal(queries.size(), budget, [&](size_t /*lane*/, size_t i) {
    parts.state.postings.Read({&queries[i], 1}, days, [&](size_t, const Trade& trade) {
      const auto wanted = found_.find(trade.buyer);
      if (wanted == found_.end() || !parts.window.IsLive(trade)) return;
      theirs[i].trades.push_back(
          {wanted->first, trade.seller.KeptIn(theirs[i].arena), trade.sums, trade.day});
    });
  });
  for (const Chunk& chunk : theirs) {
    for (const Trade& trade : chunk.trades) Add(trade);
  }
  return next_seller_ < kHashes;
}

void Explainer::Add(const Trade& trade) {
  State& state = task_.state();
  const Seller& seller = state.sellers[ShardOf(trade.seller.hash())].Fetch(trade.seller);
  const Contribution first{seller.id.ToString(), state.labels.Text(seller.level),
                           state.labels.BucketOf(seller.placement.For(trade.buyer.hash())),
                           trade.day};
  const auto [held, is_new] = found_.at(trade.buyer).try_emplace({first.seller, first.day}, first);
  held->second.sums += trade.sums;
  contributions_ += is_new ? 1 : 0;
}

std::vector<Contribution> Explainer::Contributions(const Id& buyer) const {
  std::vector<Contribution> contributions;
  for (const auto& [key, contribution] : found_.at(buyer)) {
    if (!contribution.sums.zero()) contributions.push_back(contribution);
  }
  return contributions;
}

std::string ToJson(std::span<const Contribution> contributions, const TableShape& shape) {
  return JsonArray(contributions, [&](const Contribution& part) {
    return JsonObject()
        .AddJson("seller_id", JsonStringOrNull(part.seller))
        .AddJson("sale_level", JsonStringOrNull(part.level))
        .Add("bucket", shape.levels.Column(part.bucket))
        .Add("day", ToString(part.day))
        .Add("pay_cnt", part.sums.count)
        .AddJson("amount", JsonAmount(part.sums.amount, shape.amount_scale))
        .Close();
  });
}

}  // namespace tiermix
