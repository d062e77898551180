#include "engine/skew_survey.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <cmath>
#include <set>
#include <utility>

#include "engine/job_limits.h"
#include "operators/walk.h"

namespace tiermix {
namespace {

// Exact, a range of buyers at a time, so that a giant's need not fit in memory together.
int64_t CountBuyers(Task& task, const Seller& seller, size_t ranges) {
  struct Buyer {
    Id id;
    int64_t trades = 0;  // Less those taken back.
  };
  const Parts& parts = task.parts();
  const std::vector<Day> days = parts.window.Days();
  std::atomic<int64_t> count = 0;
  parts.lanes.Deal(ranges, static_cast<size_t>(seller.trades), [&](size_t /*lane*/, size_t part) {
    const HashRange range = HashRange::Part(part, ranges);
    const IdHash hash = seller.id.hash();
    const Postings::Query query{{PositionOf(hash, range.first), PositionOf(hash, range.last)},
                                seller.days};
    PerShard<IdTable<Buyer>> buyers;
    parts.state.postings.Read({&query, 1}, days, [&](size_t, const Trade& trade) {
      if (trade.seller != seller.id || !parts.window.IsLive(trade)) return;
      buyers[ShardOf(trade.buyer.hash())].FindOrAdd(trade.buyer).trades += trade.records;
    });
    int64_t in_range = 0;
    for (const auto& shard : buyers) {
      shard.ForEach([&](const Buyer& buyer) { in_range += buyer.trades != 0 ? 1 : 0; });
    }
    count += in_range;
  });
  return count;
}

void SurveySellers(Task& task, size_t top, SkewSurvey& survey, std::set<Id>& hot, Arena& ids) {
  std::set<std::pair<int64_t, std::string>, std::greater<>> largest;
  const HotSellers& split = task.parts().hot;
  for (size_t shard = 0; shard < kShards; ++shard) {
    task.state().sellers[shard].Scan(HashRange::Shard(shard), [&](const Seller& seller) {
      if (seller.trades == 0) return;
      if (seller.id.null()) {
        survey.null_seller_trades = seller.trades;
        return;
      }
      ++survey.sellers;
      const auto band = static_cast<size_t>(std::log10(static_cast<double>(seller.trades)));
      survey.bands.resize(std::max(survey.bands.size(), band + 1));
      ++survey.bands[band].sellers;
      survey.bands[band].trades += seller.trades;
      if (split.Find(seller.id) || split.ShouldSplit(seller.trades)) {
        hot.insert(seller.id.KeptIn(ids));
        survey.split_sellers.push_back(seller.id.ToString());
      }
      if (largest.size() == top && seller.trades <= largest.rbegin()->first) return;
      largest.emplace(seller.trades, seller.id.ToString());
      if (largest.size() > top) largest.erase(std::prev(largest.end()));
    });
  }
  std::ranges::sort(survey.split_sellers);

  constexpr int64_t kTradesAtOnce = 250'000;
  for (const auto& [trades, text] : largest) {
    const Id id = Id::FromText(text, ids);
    const Seller& seller = task.state().sellers[ShardOf(id.hash())].Fetch(id);
    const size_t ranges = std::bit_ceil(static_cast<size_t>(trades / kTradesAtOnce + 1));
    survey.top.push_back({text, task.state().labels.Text(seller.level), trades,
                          CountBuyers(task, seller, ranges), hot.contains(id)});
  }
}

// The trades that each router would join on each shard.
std::vector<PerShard<uint64_t>> WorkUnder(std::span<const Router> routers, const std::set<Id>& hot,
                                          const Parts& parts) {
  using Work = std::vector<PerShard<uint64_t>>;
  std::vector<Work> by_lane(parts.lanes.size(), Work(routers.size()));
  Batch batch;
  for (Walk walk(parts); walk.cursor();) {
    const auto trades = static_cast<size_t>(walk.Step(Limits().long_step, batch));
    parts.lanes.Deal(batch.size(), trades, [&](size_t lane, size_t chunk) {
      Id seller;
      bool is_hot = hot.contains(seller);
      for (const Trade& trade : batch[chunk].trades) {
        if (std::exchange(seller, trade.seller) != trade.seller) is_hot = hot.contains(seller);
        for (size_t i = 0; i < routers.size(); ++i) {
          by_lane[lane][i][routers[i].ShardFor(trade, is_hot)] += trade.records;
        }
      }
    });
  }
  Work work(routers.size());
  for (const Work& lane : by_lane) {
    for (size_t i = 0; i < work.size(); ++i) {
      std::ranges::transform(work[i], lane[i], work[i].begin(), std::plus());
    }
  }
  return work;
}

}  // namespace

SkewSurvey SurveySkew(Task& task, const JoinOptions& join, size_t workers, size_t top) {
  const TaskStats stats = task.stats();
  SkewSurvey survey{.trades = stats.live_trades};
  std::set<Id> hot;
  Arena ids;
  SurveySellers(task, top, survey, hot, ids);

  std::vector<Router> routers;
  for (JoinOptions options = join; routers.size() < kStrategyNames.size();) {
    options.strategy = static_cast<Strategy>(routers.size());
    routers.emplace_back(options, stats.known_sellers);
  }
  survey.auto_choice = routers[static_cast<size_t>(Strategy::kAuto)].strategy();
  const std::vector<PerShard<uint64_t>> work = WorkUnder(routers, hot, task.parts());
  for (size_t i = 0; i < routers.size(); ++i) survey.busiest[i] = BusiestShare(work[i], workers);
  return survey;
}

}  // namespace tiermix
