#include "engine/status_board.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace tiermix {
namespace {

using Phase = RunStatus::Phase;

template <typename T>
void Append(std::vector<T>& all, const std::vector<T>& more) {
  all.insert(all.end(), more.begin(), more.end());
}

template <typename Counts>
void AddEach(Counts& all, const Counts& more) {
  std::ranges::transform(all, more, all.begin(), std::plus());
}

// The phase that an operator most needs to know of.
Phase Foremost(Phase a, Phase b) {
  const Phase earlier = std::min(a, b);
  return earlier >= Phase::kBacklogged && (a == Phase::kAuditing || b == Phase::kAuditing)
             ? Phase::kAuditing
             : earlier;
}

void Add(InputStats& all, const InputStats& more) {
  all.trades += more.trades;
  all.seller_records += more.seller_records;
  all.counted_before += more.counted_before;
  all.left_out += more.left_out;
  all.bytes += more.bytes;
  all.fraction_read = std::min(all.fraction_read, more.fraction_read);
  Append(all.topics, more.topics);
}

// Every task has all the sellers, so their counts are not added up.
void Add(TaskStats& all, const TaskStats& more) {
  all.live_trades += more.live_trades;
  all.too_old += more.too_old;
  all.repeated += more.repeated;
  all.taken_back += more.taken_back;
  all.hot_sellers = std::max(all.hot_sellers, more.hot_sellers);
  all.splits = std::max(all.splits, more.splits);
  all.merges = std::max(all.merges, more.merges);
  all.busiest_worker = std::max(all.busiest_worker, more.busiest_worker);
  all.worker_trades.resize(std::max(all.worker_trades.size(), more.worker_trades.size()));
  AddEach(all.worker_trades, more.worker_trades);
  all.unsettled_sellers = std::max(all.unsettled_sellers, more.unsettled_sellers);
  all.trades_swept += more.trades_swept;
  all.trades_to_sweep += more.trades_to_sweep;
  all.trades_to_expire += more.trades_to_expire;
}

void Add(SweepStatus& all, const SweepStatus& more) {
  all = {all.done + more.done, all.left + more.left, std::max(all.time_left, more.time_left)};
}

void Add(Timings& all, const Timings& more) {
  AddEach(all.counts, more.counts);
  all.total = {all.total.count + more.total.count, all.total.sum + more.total.sum};
}

void Add(std::vector<SellerStatus>& hottest, const std::vector<SellerStatus>& more) {
  const size_t most = std::max(hottest.size(), more.size());
  for (const SellerStatus& seller : more) {
    const auto same = std::ranges::find(hottest, seller.id, &SellerStatus::id);
    same == hottest.end() ? hottest.push_back(seller) : same->Add(seller);
  }
  std::ranges::sort(hottest, std::greater(), &SellerStatus::trades);
  hottest.resize(most);
}

void Add(std::vector<RejectNote>& recent, const std::vector<RejectNote>& more) {
  Append(recent, more);
  std::ranges::sort(recent, std::greater(), &RejectNote::time);
  recent.resize(std::min(recent.size(), RejectNote::kMostKept));
}

void Add(RunStatus& all, const RunStatus& more) {
  all.phase = Foremost(all.phase, more.phase);
  all.reported_at = std::min(all.reported_at, more.reported_at);
  if (all.trouble.empty()) all.trouble = more.trouble;
  all.interruptions += more.interruptions;
  all.stopped |= more.stopped;
  all.drained &= more.drained;
  Add(all.input, more.input);
  Append(all.partitions, more.partitions);
  all.fresh_as_of = std::min(all.fresh_as_of, more.fresh_as_of);
  for (const auto& [reason, records] : more.rejected) all.rejected[reason] += records;
  Add(all.recent_rejects, more.recent_rejects);
  Add(all.task, more.task);
  all.pay_counts = {all.pay_counts.all + more.pay_counts.all,
                    all.pay_counts.unrated + more.pay_counts.unrated};
  Add(all.hottest, more.hottest);
  Add(all.level_sweep, more.level_sweep);
  Add(all.expiry_sweep, more.expiry_sweep);
  all.rows += more.rows;
  all.transactions += more.transactions;
  if (more.committing_since) {
    all.committing_since =
        std::min(*more.committing_since, all.committing_since.value_or(Duration::max()));
  }
  Add(all.latency, more.latency);
  Add(all.commit_time, more.commit_time);
  all.memory_bytes += more.memory_bytes;
  all.disk_bytes += more.disk_bytes;
  all.checkpoint_time = std::min(all.checkpoint_time, more.checkpoint_time);
  all.snapshot_time = std::min(all.snapshot_time, more.snapshot_time);
  all.snapshot_failing |= more.snapshot_failing;
}

}  // namespace

void StatusBoard::Post(uint32_t task, const RunStatus& status) {
  const std::scoped_lock lock(mutex_);
  tasks_[task] = status;
  if (on_status_) on_status_(SumLocked());
}

void StatusBoard::Remove(uint32_t task) {
  const std::scoped_lock lock(mutex_);
  tasks_.erase(task);
}

void StatusBoard::PostPlaces(std::vector<TaskPlace> places, std::string trouble) {
  const std::scoped_lock lock(mutex_);
  if (places == places_ && trouble == trouble_) return;
  places_ = std::move(places);
  trouble_ = std::move(trouble);
  if (on_status_) on_status_(SumLocked());
}

RunStatus StatusBoard::Sum() const {
  const std::scoped_lock lock(mutex_);
  return SumLocked();
}

RunStatus StatusBoard::SumLocked() const {
  RunStatus all{.phase = Phase::kConnecting, .reported_at = Clock().Uptime()};
  std::vector<TaskPlace> places = places_;
  for (const auto& [task, status] : tasks_) {
    if (task == tasks_.begin()->first) {
      all = status;
    } else {
      Add(all, status);
    }
    if (task >= places.size() || !places[task].here) continue;
    TaskPlace& place = places[task];
    place.phase = Name(status.phase);
    place.live_trades = status.task.live_trades;
    place.trades_joined =
        std::reduce(status.task.worker_trades.begin(), status.task.worker_trades.end());
  }
  all.places = std::move(places);
  if (all.trouble.empty()) all.trouble = trouble_;
  return all;
}

}  // namespace tiermix
