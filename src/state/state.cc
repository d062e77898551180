#include "state/state.h"

#include "base/errors.h"

namespace tiermix {
namespace {

using Mode = Checkpoint::Mode;

size_t BytesOf(const auto& shards) {
  size_t bytes = 0;
  for (const auto& shard : shards) bytes += shard.bytes();
  return bytes;
}

PendingRun WritesOf(auto& shard, Mode mode) {
  constexpr size_t kBytesHeldForOneWritten = 3;
  if (mode == Mode::kBesideWork) return PendingRun::Of(shard.Freeze());
  return {(shard.dirty_bytes() + kBytesHeldForOneWritten - 1) / kBytesHeldForOneWritten,
          [&shard] { return shard.Freeze(); }};
}

}  // namespace

std::optional<proto::Progress> ReadProgress(const Store& store) {
  std::optional<proto::Progress> progress;
  store.Read(Space::kProgress, {&Checkpoint::kProgressKey, 1}, [&](size_t, std::string_view value) {
    Require(progress.emplace().ParseFromArray(value.data(), static_cast<int>(value.size())),
            "stored progress that passed its checksum can be read");
  });
  return progress;
}

void CheckWhole(const std::optional<proto::Progress>& progress,
                const std::filesystem::path& folder) {
  if (progress && !progress->recounting() && !progress->rebuilding()) return;
  throw Failure("The state in {} {}. Let `tiermix run` finish with it, and try again.",
                folder.string(),
                !progress                ? "has no checkpoint yet"
                : progress->recounting() ? "is being recounted"
                                         : "is being rebuilt from its journal");
}

State::State(Store& store, const Levels& levels, const Workers& workers)
    : progress(ReadProgress(store).value_or(proto::Progress())),
      labels(levels),
      postings(store),
      store_(store),
      workers_(workers),
      expired_before_(Day{progress.window().expired_before()}) {
  for (const std::string& label : progress.labels()) labels.Append(label);
  for (size_t shard = 0; shard < kShards; ++shard) {
    sellers.emplace_back(store, Space::kSellers);
    totals.emplace_back(store);
    trade_ids.emplace_back(store, Space::kTradeIds);
  }
  Store::Cursor cursor(store, Space::kBookmarks);
  for (bool more = cursor.Seek(""); more; more = cursor.Next()) {
    bookmarks_.emplace(cursor.key(), cursor.value());
  }
}

void State::SetBookmarks(const Bookmarks& changes) {
  for (const auto& [key, value] : changes) {
    unwritten_bookmarks_[key] = bookmarks_[key] = value;
    if (value.empty()) bookmarks_.erase(key);
  }
}

bool State::DraftSome() {
  constexpr size_t kStepBytes = 2 << 20;
  for (size_t bytes = 0; next_drafted_ < kShards && bytes < kStepBytes; ++next_drafted_) {
    sellers[next_drafted_].Draft();
    totals[next_drafted_].Draft();
    trade_ids[next_drafted_].Draft();
    bytes += sellers[next_drafted_].bytes() + totals[next_drafted_].bytes() +
             trade_ids[next_drafted_].bytes();
  }
  return next_drafted_ < kShards;
}

std::unique_ptr<Checkpoint> State::Freeze(Mode mode) {
  next_drafted_ = 0;
  Require(!frozen(), "one checkpoint is frozen at a time");
  for (size_t i = static_cast<size_t>(progress.labels_size()) + 1; i < labels.size(); ++i) {
    progress.add_labels(labels.Text(static_cast<Label>(i)));
  }
  const PayCounts counts = pay_counts();
  progress.set_pay_count(counts.all);
  progress.set_unrated_pay_count(counts.unrated);
  auto checkpoint = std::make_unique<Checkpoint>();
  checkpoint->mode = mode;
  checkpoint->progress = progress;
  for (const auto& [key, value] : std::exchange(unwritten_bookmarks_, {})) {
    checkpoint->bookmarks.Add({Write::kPut, key, value});
  }
  checkpoint->expired_earlier =
      std::exchange(expired_before_, Day{progress.window().expired_before()});
  workers_.ForEach(kShards, [&](size_t shard) {
    if (expired_before_ != checkpoint->expired_earlier) {
      trade_ids[shard].Forget(
          [&](const HeldTrade& held) { return !held.empty() && Day{held.day} < expired_before_; });
    }
    checkpoint->trade_ids[shard] = WritesOf(trade_ids[shard], mode);
    checkpoint->sellers[shard] = WritesOf(sellers[shard], mode);
    checkpoint->totals[shard] = WritesOf(totals[shard], mode);
  });

  size_t bytes = PostingBytes(mode);
  for (size_t shard = 0; shard < kShards; ++shard) {
    bytes += checkpoint->sellers[shard].bytes + checkpoint->totals[shard].bytes +
             checkpoint->trade_ids[shard].bytes;
  }
  frozen_bytes_ = bytes;
  checkpoint->postings = postings.Freeze();
  // Under a frozen view RocksDB numbers the files' keys, and later rewrites them to clear that.
  if (mode == Mode::kBesideWork) store_.FreezeView();
  return checkpoint;
}

void State::Thaw() {
  store_.ThawView();
  postings.Thaw();
  frozen_bytes_.reset();
}

PayCounts State::pay_counts() const {
  PayCounts counts{progress.pay_count(), progress.unrated_pay_count()};
  for (const TotalsShard& shard : totals) {
    counts.all += shard.added().all;
    counts.unrated += shard.added().unrated;
  }
  return counts;
}

// Writing postings copies them into day order. In place, the cold ones are freed as that goes.
size_t State::PostingBytes(Mode mode) const {
  const PostingBuffer& buffer = postings.active();
  const size_t copied = mode == Mode::kInPlace ? buffer.sliced_bytes() : buffer.bytes();
  return buffer.bytes() + copied + buffer.growth_bytes();
}

State::Memory State::memory() const {
  const size_t buffered = PostingBytes(expected_mode_);
  Memory memory{.total = buffered + frozen_bytes_.value_or(0), .unwritten = buffered};
  for (size_t shard = 0; shard < kShards; ++shard) {
    memory.total += sellers[shard].bytes() + totals[shard].bytes() + trade_ids[shard].bytes();
    memory.unwritten +=
        sellers[shard].dirty_bytes() + totals[shard].dirty_bytes() + trade_ids[shard].dirty_bytes();
  }
  return memory;
}

void State::EvictTo(size_t bytes) {
  Require(!frozen(), "nothing is evicted before it is installed");
  // A used entry survives one visit, so two rounds drop all that can go.
  const size_t step = std::min(workers_.threads(), kShards);
  size_t seller_visits = 0;
  size_t totals_visits = 0;
  const auto evict = [&](auto& shards, size_t& next, size_t& visits) {
    workers_.ForEach(step,
                     [&](size_t i) { shards[(next + i) % kShards].Evict(Eviction::kUnused); });
    next += step;
    visits += step;
  };
  // Trade ids go first, since most are never seen again.
  for (size_t visits = 0;
       visits < 2 * kShards && BytesOf(trade_ids) > bytes / 8 && memory().total > bytes;) {
    evict(trade_ids, next_evicted_ids_, visits);
  }
  while (memory().total > bytes) {
    // A missing seller holds up the join, and missing totals only a flush, so sellers go last.
    const bool totals_left = totals_visits < 2 * kShards;
    const bool sellers_left = seller_visits < 2 * kShards;
    if (sellers_left && (!totals_left || BytesOf(sellers) > bytes / 2)) {
      evict(sellers, next_evicted_sellers_, seller_visits);
    } else if (totals_left) {
      evict(totals, next_evicted_totals_, totals_visits);
    } else {
      return;
    }
  }
}

void State::DropLitter() {
  if (frozen()) return;
  const auto tidy_some = [&](auto& shards) {
    std::vector<size_t> littered;
    for (size_t shard = 0; shard < kShards && littered.size() < workers_.threads(); ++shard) {
      if (shards[shard].littered()) littered.push_back(shard);
    }
    workers_.ForEach(littered.size(),
                     [&](size_t i) { shards[littered[i]].Evict(Eviction::kEmpty); });
  };
  tidy_some(sellers);
  tidy_some(totals);
  tidy_some(trade_ids);
}

void State::ClearTotals() {
  store_.Clear(Space::kTotals);
  progress.clear_pay_count();
  progress.clear_unrated_pay_count();
  for (TotalsShard& shard : totals) shard = TotalsShard(store_);
}

}  // namespace tiermix
