#include "engine/topic_mender.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "engine/table_scan.h"
#include "sink/row_topic.h"

namespace tiermix {
namespace {

constexpr uint64_t kNoRow = 0;

uint64_t Fingerprint(std::string_view value) {
  return value.empty() ? kNoRow : XXH3_64bits(value.data(), value.size());
}

struct Published {
  Id id;
  uint64_t fingerprint = kNoRow;
};

// What the topic says of the buyers in the shards from `first` on, for as many shards as fit.
class TopicDigest {
 public:
  TopicDigest(absl::FunctionRef<void(RecordVisitor)> read, Share share, size_t first,
              size_t memory_bytes)
      : first_(first) {
    constexpr size_t kKeysBetweenChecks = 4096;
    Arena scratch;
    size_t keys = 0;
    read([&](std::string_view key, std::string_view value) {
      scratch.Clear();
      const Id buyer = BuyerOfKey(key, scratch);
      if (buyer.null() || !share.Has(buyer)) return;
      const size_t shard = ShardOf(buyer.hash());
      if (shard < first_ || shard >= end_) return;
      shards_[shard].FindOrAdd(buyer).fingerprint = Fingerprint(value);
      if (keys++ % kKeysBetweenChecks != 0) return;
      while (end_ > first_ + 1 && Bytes() > memory_bytes) shards_[--end_] = {};
    });
  }

  size_t end() const { return end_; }

  // Adds to `mends` what would make the topic hold exactly `rows`, within a range of one shard.
  void Compare(HashRange range, const RowBlock& rows, const RowEncoder& encoder, RowBlock& mends) {
    IdTable<Published>& topic = shards_[ShardOf(range.first)];
    ByteBuffer value;
    rows.ForEach([&](const Row& row) {
      if (Published* published = topic.Find(row.buyer)) {
        value.Clear();
        encoder.Encode(row, value);
        if (std::exchange(published->fingerprint, kNoRow) == Fingerprint(value.view())) return;
      }
      mends.Add(row);
    });
    topic.ForEachIn(range, [&](const Published& stray) {
      if (stray.fingerprint != kNoRow) mends.Add({stray.id, {}});
    });
  }

  size_t keys() const {
    size_t count = 0;
    for (const auto& shard : shards_) count += shard.size();
    return count;
  }

 private:
  size_t Bytes() const {
    size_t bytes = 0;
    for (const auto& shard : shards_) bytes += shard.bytes();
    return bytes;
  }

  size_t first_;
  size_t end_ = kShards;
  PerShard<IdTable<Published>> shards_;
};

}  // namespace

bool MendTopic(Task& task, const Limits& limits, const RowEncoder& encoder,
               absl::FunctionRef<void(RecordVisitor)> read,
               absl::FunctionRef<bool(std::vector<RowBlock>)> write) {
  task.EvictTo(limits.table_bytes / 4);
  const auto trades = static_cast<size_t>(task.parts().window.Trades());
  const size_t transaction_rows = limits.transaction_rows / 8 + 1;
  for (size_t first = 0; first < kShards;) {
    TopicDigest digest(read, task.shape().share, first, limits.table_bytes / 4 * 3);
    const TableSlicing slicing(std::max(trades, digest.keys()), transaction_rows);
    std::vector<RowBlock> mends(kShards);
    for (size_t round = 0; round < slicing.rounds(); ++round) {
      task.parts().lanes.Deal(digest.end() - first, trades, [&](size_t /*lane*/, size_t i) {
        const HashRange range = slicing.Range(first + i, round);
        RowBlock rows;
        task.state().totals[first + i].Scan(range, rows);
        digest.Compare(range, rows, encoder, mends[first + i]);
      });
      if (CountRows(mends) < (round + 1 == slicing.rounds() ? 1 : transaction_rows)) continue;
      if (!write(std::exchange(mends, std::vector<RowBlock>(kShards)))) return false;
    }
    first = digest.end();
  }
  return true;
}

}  // namespace tiermix
