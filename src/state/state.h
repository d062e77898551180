#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "base/workers.h"
#include "model/batch.h"
#include "state/checkpoint.h"
#include "state/held_trade.h"
#include "state/labels.h"
#include "state/postings.h"
#include "state/seller.h"
#include "state/totals.h"
#include "tiermix/state.pb.h"

namespace tiermix {

// What the store says of its task as a whole. Empty before the first checkpoint.
std::optional<proto::Progress> ReadProgress(const Store& store);

// Throws unless the state in `folder` has a checkpoint, and one that is a table: not half recounted
// or half rebuilt.
void CheckWhole(const std::optional<proto::Progress>& progress,
                const std::filesystem::path& folder);

// One task's state: what is in memory, over what is in the store. A shard may be used by one thread
// at a time; the calls here are for when no stage is running.
class State {
 public:
  struct Memory {
    size_t total = 0;
    size_t unwritten = 0;  // The part that only a checkpoint can free.
  };

  State(Store& store, const Levels& levels, const Workers& workers);

  void SetBookmarks(const Bookmarks& changes);
  const Bookmarks& bookmarks() const { return bookmarks_; }

  // Does a few milliseconds of Freeze's work, so that Freeze itself is short. Returns false when
  // there is no more to do.
  bool DraftSome();
  // Takes all that the store lacks. Call Thaw when that is installed.
  std::unique_ptr<Checkpoint> Freeze(Checkpoint::Mode mode);
  void Thaw();
  bool frozen() const { return frozen_bytes_.has_value(); }

  PayCounts pay_counts() const;
  const Store& store() const { return store_; }

  // Counts the room that a checkpoint will need, in the mode that is expected.
  Memory memory() const;
  void ExpectCheckpoints(Checkpoint::Mode mode) { expected_mode_ = mode; }
  Checkpoint::Mode expected_mode() const { return expected_mode_; }
  // Drops what the store also holds, least used first, until at most `bytes` are left or nothing
  // more can go. Not while frozen.
  void EvictTo(size_t bytes);

  // Forgets some of the buyers, sellers and trades of which nothing is left. Cheap when there are
  // few.
  void DropLitter();

  // Empties the totals, here and in the store. Not while frozen.
  void ClearTotals();

  proto::Progress progress;
  Labels labels;
  std::vector<SellerShard> sellers;
  std::vector<TotalsShard> totals;
  std::vector<TradeIdShard> trade_ids;
  Postings postings;

 private:
  size_t PostingBytes(Checkpoint::Mode mode) const;

  Store& store_;
  const Workers& workers_;
  Bookmarks bookmarks_;
  Bookmarks unwritten_bookmarks_;
  Checkpoint::Mode expected_mode_ = Checkpoint::Mode::kInPlace;
  std::optional<size_t> frozen_bytes_;
  size_t next_drafted_ = 0;
  size_t next_evicted_sellers_ = 0;
  size_t next_evicted_totals_ = 0;
  size_t next_evicted_ids_ = 0;
  Day expired_before_;  // At the last checkpoint.
};

}  // namespace tiermix
