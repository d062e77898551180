#include "operators/trade_ids.h"

#include <algorithm>
#include <array>

namespace tiermix {
namespace {

void KeepParts(TradeVersion::Parts kept, const LatestVersion& held, LatestVersion& next) {
  const auto keep = [kept](TradeVersion::Parts part, const auto& from, auto& to) {
    if ((kept & part) != 0) to = from;
  };
  keep(TradeVersion::kBuyer, held.trade.buyer, next.trade.buyer);
  keep(TradeVersion::kSeller, held.trade.seller, next.trade.seller);
  keep(TradeVersion::kDay, held.trade.day, next.trade.day);
  keep(TradeVersion::kCount, held.trade.sums.count, next.trade.sums.count);
  keep(TradeVersion::kAmount, held.trade.sums.amount, next.trade.sums.amount);
  next.failed = (next.failed & ~kept) | (held.failed & kept);

  // A backfill and its topic are cut on opposite sides of one time. When the topic repeats or
  // refunds a backfilled trade, that is still a trade which the backfill let in.
  if (next.trade.day == held.trade.day && (held.failed & TradeVersion::kCut) == 0) {
    next.failed &= ~TradeVersion::kCut;
  }
}

}  // namespace

TradeIds::TradeIds(Parts& parts)
    : parts_(parts), lanes_(parts.lanes.size()), signed_(parts.lanes.size()) {
  for (size_t lane = 0; lane < lanes_.size(); ++lane) lanes_[lane].out = &signed_[lane];
}

Batch& TradeIds::Resolve(Batch& batch, Day held_from) {
  restoring_ = false;
  held_from_ = std::max(held_from, Day{1});
  Run(batch);
  std::vector<LetterPlace> refused;
  for (Lane& lane : lanes_) {
    refused.insert(refused.end(), lane.refused.begin(), lane.refused.end());
    lane.refused.clear();
  }
  RejectProvisional(std::move(refused), batch);
  return signed_;
}

Batch& TradeIds::Restore(std::string_view packed_images) {
  images_.resize(1);
  images_[0].Clear();
  for (const char* in = packed_images.begin(); in != packed_images.end();) {
    const TradeVersion image = TakeTradeImage(in);
    if (parts_.exchange.share().Has(image.id)) images_[0].versions.push_back(image);
  }
  restoring_ = true;
  held_from_ = parts_.window.expired_before();
  const Counts before = counts_;
  Run(images_);
  counts_ = before;
  return signed_;
}

void TradeIds::Run(const Batch& batch) {
  for (Chunk& chunk : signed_) chunk.Clear();
  size_t versions = 0;
  for (const Chunk& chunk : batch) versions += chunk.versions.size();
  if (versions == 0) return;

  parts_.lanes.Deal(batch.size(), versions, [&](size_t lane, size_t chunk) {
    Deal(lanes_[lane], batch, static_cast<uint32_t>(chunk));
  });
  // A changed key ties two shards together, so then only the fetching is done in parallel.
  const bool tied = std::ranges::any_of(lanes_, &Lane::has_changed_key);
  PerShard<std::span<HeldTrade* const>> held;
  parts_.lanes.Deal(kShards, versions, [&](size_t lane, size_t shard) {
    Lane& own = lanes_[lane];
    held[shard] = Fetch(own, shard);
    if (tied) return;
    for (size_t i = 0; i < own.gathered.size(); ++i) {
      Apply(own, own.gathered[i], *held[shard][i], nullptr);
    }
  });
  if (tied) ApplyInOneLane(batch, held);
  for (Lane& lane : lanes_) Settle(lane);
}

void TradeIds::Deal(Lane& lane, const Batch& batch, uint32_t chunk) {
  for (const TradeVersion& version : batch[chunk].versions) {
    if (version.changes_key()) {
      lane.has_changed_key = true;
      lane.visits[ShardOf(version.former_id.hash())].push_back({&version, chunk, true});
    }
    lane.visits[ShardOf(version.id.hash())].push_back({&version, chunk, false});
  }
}

// Lanes hold chunks in order, so a shard's visits are gathered in log order.
std::span<HeldTrade* const> TradeIds::Fetch(Lane& lane, size_t shard) {
  std::vector<Visit>& visits = lane.gathered;
  visits.clear();
  for (const Lane& source : lanes_) {
    visits.insert(visits.end(), source.visits[shard].begin(), source.visits[shard].end());
  }
  for (const Visit& visit : visits) {
    __builtin_prefetch(&visit.version->id);
    __builtin_prefetch(&visit.version->deleted);
  }
  return parts_.state.trade_ids[shard].Fetch(visits.size(),
                                             [&](size_t i) -> const Id& { return visits[i].id(); });
}

void TradeIds::ApplyInOneLane(const Batch& batch, PerShard<std::span<HeldTrade* const>> held) {
  const auto take = [&](const Id& id) {
    std::span<HeldTrade* const>& left = held[ShardOf(id.hash())];
    return std::exchange(left, left.subspan(1)).front();
  };
  for (uint32_t chunk = 0; chunk < batch.size(); ++chunk) {
    for (const TradeVersion& version : batch[chunk].versions) {
      HeldTrade* former = version.changes_key() ? take(version.former_id) : nullptr;
      Apply(lanes_[0], {&version, chunk, false}, *take(version.id), former);
    }
  }
}

void TradeIds::Apply(Lane& lane, const Visit& visit, HeldTrade& held, HeldTrade* former) {
  const TradeVersion& version = *visit.version;
  if (version.step == TradeVersion::Step::kLend) Lend(lane, version, held);
  LatestVersion next{version.trade, version.failed};
  if (!version.deleted && !restoring_) {
    // A changed key that is delivered again finds the trade under its new key.
    const HeldTrade& lender = former != nullptr && IsHeld(*former) ? *former : held;
    if (version.letter && !IsHeld(lender)) {
      return lane.refused.push_back({visit.chunk, *version.letter});
    }
    Complete(lane, version.kept, lender, next);
  }
  if (former != nullptr) Replace(lane, *former, nullptr);
  Replace(lane, held, version.deleted || next.trade.day < held_from_ ? nullptr : &next);
}

void TradeIds::Lend(Lane& lane, const TradeVersion& request, const HeldTrade& held) const {
  const LatestVersion lent = IsHeld(held) ? held.Unpack(lane.out->arena) : LatestVersion();
  lane.loans.push_back({.id = request.former_id,
                        .former_id = request.id,
                        .trade = lent.trade,
                        .failed = lent.failed,
                        .deleted = !IsHeld(held),
                        .step = TradeVersion::Step::kLoan});
}

void TradeIds::Complete(Lane& lane, TradeVersion::Parts kept, const HeldTrade& held,
                        LatestVersion& next) {
  if ((kept != 0 || (next.failed & TradeVersion::kCut) != 0) && IsHeld(held)) {
    if ((kept & TradeVersion::kDay) != 0) kept |= TradeVersion::kCut;
    KeepParts(kept, held.Unpack(lane.out->arena), next);
  }
  if (next.trade.day < parts_.window.first_day()) {
    lane.counts.too_old += (next.failed & ~TradeVersion::kDay) == 0 ? 1 : 0;
    next.failed |= TradeVersion::kDay;
  }
}

void TradeIds::Replace(Lane& lane, HeldTrade& held, const LatestVersion* next) {
  std::array<char, LatestVersion::kMaxPackedBytes> bytes;
  const std::string_view packed(bytes.data(),
                                next != nullptr ? next->Put(bytes.data()) : bytes.data());
  if (packed == held.packed()) {
    lane.counts.repeated += packed.empty() ? 0 : 1;
    return;
  }
  if (!held.empty()) {
    const LatestVersion old = held.Unpack(lane.out->arena);
    if (IsCounted(old)) {
      const Trade& trade = old.trade;
      lane.out->trades.push_back(
          {trade.buyer, trade.seller, -trade.sums, trade.day, -trade.records});
      ++lane.counts.taken_back;
    }
  }
  if (next != nullptr) {
    lane.newest_held = std::max(lane.newest_held, next->trade.day);
    if (IsCounted(*next)) {
      lane.out->trades.push_back(next->trade);
      lane.newest_counted = std::max(lane.newest_counted, next->trade.day);
    }
  }

  TradeIdShard& shard = parts_.state.trade_ids[ShardOf(held.id.hash())];
  held.Absorb(packed, shard.table().arena());
  held.flags.used = true;
  shard.MarkDirty(held);
  parts_.journal.AddTradeImage(held, /*filed=*/!parts_.exchange.share().whole());
}

// Passes on what a lane has counted, and readies it for the next batch.
void TradeIds::Settle(Lane& lane) {
  Window& window = parts_.window;
  for (const TradeVersion& loan : lane.loans) parts_.exchange.SendLoan(loan);
  window.NoteDayWithId(lane.newest_held);
  window.NoteTradeDay(lane.newest_counted);
  counts_.taken_back += lane.counts.taken_back;
  counts_.repeated += lane.counts.repeated;
  counts_.too_old += lane.counts.too_old;

  lane.counts = {};
  lane.newest_held = lane.newest_counted = Day{};
  lane.loans.clear();
  lane.has_changed_key = false;
  for (std::vector<Visit>& visits : lane.visits) ClearScratch(visits);
}

void TradeIds::Journal(HashRange range, Day filed_end) {
  parts_.state.trade_ids[ShardOf(range.first)].Scan(range, [&](const HeldTrade& held) {
    if (held.empty() || Day{held.day} < parts_.window.expired_before()) return;
    parts_.journal.AddTradeImage(held, /*filed=*/Day{held.day} < filed_end);
  });
}

}  // namespace tiermix
