#include "engine/task_survey.h"

#include <algorithm>

namespace tiermix {
namespace {

SellerStatus Describe(Task& task, const Seller& seller) {
  const Labels& labels = task.state().labels;
  SellerStatus status{.id = seller.id.ToString(),
                      .level = labels.Text(seller.level),
                      .bucket = labels.BucketOf(seller.level),
                      .trades = seller.trades,
                      .hot = task.parts().hot.Find(seller.id).has_value()};
  if (seller.time != Seller::kNoTime) status.time = seller.time;
  if (seller.settled()) return status;
  const Placement& placement = seller.placement;
  status.sweep = {labels.Text(placement.from),
                  labels.Text(placement.cursor == 0 ? seller.level : placement.to),
                  static_cast<double>(placement.cursor) / kHashes};
  return status;
}

std::vector<SellerStatus> Hottest(Task& task) {
  constexpr size_t kMostListed = 10;
  std::vector<const HotSellers::Entry*> hot;
  for (const HotSellers::Entry& entry : task.parts().hot.entries()) {
    if (!entry.id.null()) hot.push_back(&entry);
  }
  std::vector<const HotSellers::Entry*> top(std::min(hot.size(), kMostListed));
  std::partial_sort_copy(hot.begin(), hot.end(), top.begin(), top.end(),
                         [](const auto* a, const auto* b) { return a->trades > b->trades; });
  std::vector<SellerStatus> hottest;
  for (const HotSellers::Entry* entry : top) {
    SellerShard& shard = task.state().sellers[ShardOf(entry->id.hash())];
    hottest.push_back(Describe(task, shard.Fetch(entry->id)));
  }
  return hottest;
}

}  // namespace

void Survey(Task& task, RunStatus& status) {
  const State& state = task.state();
  status.task = task.stats();
  status.hottest = Hottest(task);
  status.pay_counts = state.pay_counts();

  status.memory_bytes = task.memory().total;
  status.disk_bytes = 0;
  for (size_t space = 0; space < kSpaceNames.size(); ++space) {
    status.disk_bytes += state.store().DiskBytes(static_cast<Space>(space));
  }
  // A frozen one has its time already, but is not on the disk yet.
  if (!state.frozen() && state.progress.checkpoint_time() != 0) {
    status.checkpoint_time = Instant(Duration(state.progress.checkpoint_time()));
  }
}

// A scan caches nothing, so asking for made-up sellers takes no memory.
std::optional<SellerStatus> FindSeller(Task& task, const Id& id) {
  std::optional<SellerStatus> found;
  task.state().sellers[ShardOf(id.hash())].Scan({id.hash(), id.hash()}, [&](const Seller& seller) {
    if (seller.id == id && (seller.known() || seller.trades != 0)) found = Describe(task, seller);
  });
  return found;
}

}  // namespace tiermix
