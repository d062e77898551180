#include "operators/seller_updates.h"

#include <algorithm>

namespace tiermix {

void SellerUpdates::Apply(Batch& batch) {
  size_t records = 0;
  for (uint32_t chunk = 0; chunk < batch.size(); ++chunk) {
    records += batch[chunk].sellers.size();
    for (const SellerRecord& record : batch[chunk].sellers) {
      const Record prepared = Prepare(record, chunk);
      shards_[ShardOf(record.seller.hash())].records.push_back(prepared);
    }
  }
  if (records == 0) return;
  parts_.lanes.Deal(kShards, records, [&](size_t /*lane*/, size_t shard) { ApplyShard(shard); });
  CollectCounts();

  std::vector<LetterPlace> refused;
  for (Shard& shard : shards_) {
    refused.insert(refused.end(), shard.refused.begin(), shard.refused.end());
    shard.refused.clear();
  }
  RejectProvisional(std::move(refused), batch);
  letters_.clear();
}

SellerUpdates::Record SellerUpdates::Prepare(const SellerRecord& record, uint32_t chunk) {
  Record prepared{record.seller, record.time.value_or(Seller::kNoTime)};
  if (!record.letter) {
    prepared.level = parts_.state.labels.Intern(record.level);
    records_by_label_.resize(parts_.state.labels.size());
    ++records_by_label_[static_cast<size_t>(prepared.level)];
    return prepared;
  }
  if (record.level_from != record.seller) {
    // The former key's shard has to catch up first. A change that is delivered again finds no level
    // there, and keeps the one under the new key.
    const size_t shard = ShardOf(record.level_from.hash());
    ApplyShard(shard);
    prepared.level = parts_.state.sellers[shard].Fetch(record.level_from).level;
    if (prepared.level != Label::kNone) return prepared;
  }
  letters_.push_back({chunk, *record.letter});
  prepared.keeps_level = static_cast<uint32_t>(letters_.size());
  return prepared;
}

void SellerUpdates::ApplyShard(size_t shard) {
  Shard& own = shards_[shard];
  SellerShard& cache = parts_.state.sellers[shard];
  const auto table = static_cast<uint16_t>(parts_.state.progress.seller_table());
  const auto sellers =
      cache.Fetch(own.records.size(), [&](size_t i) -> const Id& { return own.records[i].id; });
  for (size_t i = 0; i < sellers.size(); ++i) {
    Seller& seller = *sellers[i];
    Record& record = own.records[i];
    if (record.keeps_level != 0) {
      if (!seller.known()) {
        own.refused.push_back(letters_[record.keeps_level - 1]);
        continue;
      }
      record.level = seller.level;
    }
    const Instant time = record.time == Seller::kNoTime ? seller.time : record.time;
    if (in_table_) {
      seller.table = table;
      cache.MarkDirty(seller);
    } else if (time < seller.time && parts_.exchange.share().leads()) {  // It judges for all.
      continue;
    }
    if (time == seller.time && record.level == seller.level) continue;

    const bool was_known = seller.known();
    if (was_known && record.level != seller.level) ++own.level_changes;
    seller.time = time;
    sweeps_.Rate(seller, record.level);
    own.newly_known += int{seller.known()} - int{was_known};
    parts_.journal.AddSeller(seller);
    parts_.exchange.SendSeller(seller, parts_.state.labels.Text(seller.level));
  }
  ClearScratch(own.records);
}

void SellerUpdates::BeginTable() {
  proto::Progress& progress = parts_.state.progress;
  progress.set_seller_table(progress.seller_table() % UINT16_MAX + 1);
  in_table_ = true;
}

size_t SellerUpdates::DeleteMissing(HashRange range) {
  const size_t shard = ShardOf(range.first);
  Arena ids;
  size_t seen = 0;
  parts_.state.sellers[shard].Scan(range, [&](const Seller& seller) {
    ++seen;
    if (seller.level == Label::kNone || seller.table == parts_.state.progress.seller_table())
      return;
    shards_[shard].records.push_back({seller.id.KeptIn(ids), Seller::kNoTime, Label::kNone});
  });
  ApplyShard(shard);
  CollectCounts();
  return seen;
}

void SellerUpdates::Restore(std::string_view packed_images) {
  PerShard<std::vector<SellerImage>> images;
  size_t left = 0;
  for (const char* in = packed_images.begin(); in != packed_images.end(); ++left) {
    const SellerImage image = TakeSellerImage(in, parts_.state.labels);
    images[ShardOf(image.id.hash())].push_back(image);
  }
  PerShard<size_t> done{};
  while (left > 0) {
    parts_.lanes.Deal(kShards, left, [&](size_t lane, size_t shard) {
      done[shard] += RestoreSome(lane, shard, std::span(images[shard]).subspan(done[shard]));
    });
    parts_.combiner.Deliver();
    left = 0;
    for (size_t shard = 0; shard < kShards; ++shard) left += images[shard].size() - done[shard];
  }
  CollectCounts();
}

size_t SellerUpdates::RestoreSome(size_t lane, size_t shard, std::span<const SellerImage> images) {
  constexpr int64_t kTradesPerStep = 2048;
  const auto sellers =
      parts_.state.sellers[shard].Fetch(std::min<size_t>(images.size(), kTradesPerStep),
                                        [&](size_t i) -> const Id& { return images[i].id; });
  std::vector<LevelSweeps::Move> moves;
  size_t done = 0;
  for (int64_t trades = 0; done < sellers.size() && trades < kTradesPerStep; ++done) {
    Seller& seller = *sellers[done];
    const bool was_known = seller.known();
    seller.time = images[done].time;
    trades += sweeps_.Place(seller, images[done].level, images[done].placement, moves);
    shards_[shard].newly_known += int{seller.known()} - int{was_known};
  }
  sweeps_.Carry(moves, lane);
  return done;
}

size_t SellerUpdates::Journal(HashRange range) {
  size_t seen = 0;
  parts_.state.sellers[ShardOf(range.first)].Scan(range, [&](const Seller& seller) {
    ++seen;
    if (seller.known() || !seller.settled()) parts_.journal.AddSeller(seller);
  });
  return seen;
}

void SellerUpdates::CollectCounts() {
  proto::Progress& progress = parts_.state.progress;
  for (Shard& shard : shards_) {
    progress.set_known_sellers(progress.known_sellers() + std::exchange(shard.newly_known, 0));
    level_changes_ += std::exchange(shard.level_changes, 0);
  }
}

std::map<std::string, uint64_t> SellerUpdates::UnlistedLevels() const {
  const Labels& labels = parts_.state.labels;
  std::map<std::string, uint64_t> unlisted;
  for (size_t i = 1; i < records_by_label_.size(); ++i) {
    const auto label = static_cast<Label>(i);
    if (records_by_label_[i] != 0 && labels.BucketOf(label) == Bucket::kUnrated) {
      unlisted[labels.Text(label)] = records_by_label_[i];
    }
  }
  return unlisted;
}

}  // namespace tiermix
