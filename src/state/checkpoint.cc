#include "state/checkpoint.h"

#include <algorithm>
#include <atomic>
#include <map>
#include <vector>

namespace tiermix {
namespace {

struct FilePlan {
  Space space{};
  std::vector<PendingRun> runs;
  size_t bytes = 0;
};

// Groups runs that follow one another into files: enough to share the work among threads, but no
// small ones, since each costs a sync now and a seek on every later read.
class Planner {
 public:
  explicit Planner(size_t threads) : threads_(threads) {}

  void Add(Space space, std::span<PendingRun> runs) {
    constexpr size_t kSmallestFile = 8 << 20;
    constexpr size_t kLargestFile = 64 << 20;
    size_t total = 0;
    for (const PendingRun& run : runs) total += run.bytes;
    const size_t target = std::clamp(total / threads_, kSmallestFile, kLargestFile);
    for (PendingRun& run : runs) {
      if (run.bytes == 0) continue;
      if (files_.empty() || files_.back().space != space || files_.back().bytes >= target) {
        files_.push_back({space});
      }
      files_.back().bytes += run.bytes;
      files_.back().runs.push_back(std::move(run));
    }
  }

  void Add(Space space, Run run) {
    PendingRun pending = PendingRun::Of(std::move(run));
    Add(space, {&pending, 1});
  }

  std::span<FilePlan> files() { return files_; }

 private:
  size_t threads_;
  std::vector<FilePlan> files_;
};

std::vector<PendingRun> InDayOrder(PerShard<std::map<Day, Run>> shards) {
  std::multimap<Day, Run> ordered;
  for (auto& days : shards) ordered.merge(days);
  std::vector<PendingRun> runs;
  runs.reserve(ordered.size());
  for (auto& [day, run] : ordered) runs.push_back(PendingRun::Of(std::move(run)));
  return runs;
}

// Ids lie in hash order, so the expired ones are in every file. As days expire the shards take
// turns at being compacted, four times a window, which bounds the waste at about a quarter.
void PurgeTradeIds(Store& store, Day expired_earlier, Day expired_before, uint32_t window_days) {
  const auto turns = [&](Day day) { return 4 * kShards * Number(day) / window_days; };
  const size_t due = std::min(turns(expired_before) - turns(expired_earlier), kShards);
  if (due == 0) return;
  const auto purge = [&](size_t first, size_t end) {
    store.PurgeTradeIds({HashRange::Shard(first).first, HashRange::Shard(end - 1).last});
  };
  const size_t first = due == kShards ? 0 : turns(expired_earlier) % kShards;
  purge(first, std::min(first + due, kShards));
  if (first + due > kShards) purge(0, first + due - kShards);
}

}  // namespace

void Checkpoint::Install(Store& store, const Workers& workers) && {
  Day first_day{UINT16_MAX};
  for (const auto& [day, trades] : progress.day_trades()) first_day = std::min(first_day, Day{day});
  PerShard<std::map<Day, Run>> packed;
  workers.ForEach(kShards, [&](size_t shard) {
    packed[shard] = postings->Pack(shard, first_day);
    if (mode == Mode::kInPlace) postings->DropCold(shard);
  });
  if (mode == Mode::kInPlace) *postings = {};
  std::vector<PendingRun> posting_runs = InDayOrder(std::move(packed));
  Run progress_run;
  progress_run.Add({Write::kPut, kProgressKey, progress.SerializeAsString()});

  Planner planner(workers.threads());
  planner.Add(Space::kPostings, posting_runs);
  planner.Add(Space::kTotals, totals);
  planner.Add(Space::kSellers, sellers);
  planner.Add(Space::kTradeIds, trade_ids);
  planner.Add(Space::kBookmarks, std::move(bookmarks));
  planner.Add(Space::kProgress, std::move(progress_run));

  std::vector<Store::File> files(planner.files().size());
  // Taken in order, so that the largest are not left for last.
  std::atomic<size_t> next = 0;
  workers.ForEach(files.size(), [&](size_t) {
    const size_t i = next++;
    files[i] = store.WriteFile(planner.files()[i].space, planner.files()[i].runs);
  });
  const bool had_ids = !store.Empty(Space::kTradeIds);
  store.Install(files);

  const Day expired_before{progress.window().expired_before()};
  if (expired_before > Day{}) store.DropBefore(expired_before);
  if (had_ids) {
    PurgeTradeIds(store, expired_earlier, expired_before, progress.settings().window_days());
  }
}

}  // namespace tiermix
