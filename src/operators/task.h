#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "model/batch.h"
#include "model/row.h"
#include "operators/join.h"
#include "operators/level_sweeps.h"
#include "operators/parts.h"
#include "operators/seller_updates.h"
#include "operators/task_stats.h"
#include "operators/trade_ids.h"

namespace tiermix {

// What the clock says.
struct Today {
  Day day{};
  bool follows_trades = false;  // Then today is the newest trade's day, but never past `day`.
};

// The job itself: sellers, postings and totals, and the work that keeps them in step. It owns no
// thread, clock or broker, so the daemon, file runs, recovery and tests all drive this one class.
//
// Between any two calls, each buyer's totals are exactly the sum of its live postings, each under
// its seller's placement. Not thread-safe.
class Task {
 public:
  // Throws UsageError if the store's trades cannot give a table of this shape.
  Task(const TableShape& shape, const JoinOptions& join, Store& store, const Workers& workers);

  // Advances the window, then applies the seller records and the trades. Rearranges the batch, and
  // rejects those of its provisional records that find nothing held.
  void Apply(Batch& batch, Today today);
  void SetBookmarks(const Bookmarks& changes);

  // The seller records between these two are the whole table; a sweep may then delete the others.
  void BeginSellerTable() { updates_.BeginTable(); }
  void EndSellerTable(bool delete_missing);

  // Does about `budget` trades' worth of the level changes and the expiry that are due.
  void StepSweeps(size_t budget);
  bool sweeping() const;

  // Rows are remembered for TakeChangedRows, and changes are journaled, only from these calls on.
  void TrackRows() { parts_.combiner.TrackRows(); }
  void StartJournal() { parts_.journal.Enable(); }

  size_t changed_rows() const;
  // Does the reading for TakeChangedRows ahead of time. About `rows` are new since the last call.
  void LoadChangedRows(size_t rows);
  std::vector<RowBlock> TakeChangedRows();

  // Ends the journal entry, and returns its messages.
  std::vector<std::string> CloseEntry(proto::Closing closing = {});
  // Has a thirtieth of the sellers journaled again, by a sweep, for each day up to `today`.
  void RotateJournal(Day today);
  // Journals one of kSellerParts parts of the sellers, and with the first the bookmarks.
  // Returns how many sellers it looked at.
  size_t JournalSellers(size_t part);
  static constexpr size_t kSellerParts = 1024;
  // Journals every trade held, calling `after_step` every `budget` or so. With `for_resplit`, the
  // copy may be dealt out to any number of tasks.
  void JournalTrades(size_t budget, bool for_resplit, absl::FunctionRef<void()> after_step);

  // These apply the task's share of a journal's contents. Within an entry, the closing comes last.
  void ReplaySellers(const proto::JournalPart& part);
  void ReplayTrades(const proto::JournalPart& part);
  void ReplayWindow(const proto::Window& window);

  // Adds stored trades to the totals again, or subtracts them.
  void Count(Batch& stored, Join::Effect effect) { join_.Run(stored, effect); }

  // See State::Freeze.
  std::unique_ptr<Checkpoint> Freeze(Checkpoint::Mode mode);
  // See State::EvictTo. `bytes` is for the whole task.
  void EvictTo(size_t bytes);

  // Grows whenever anything changes.
  uint64_t revision() const { return revision_; }
  // Holds nothing that came from any input.
  bool blank() const;
  // Its rows have other columns than those last stored.
  bool reshaped() const { return reshaped_; }
  State::Memory memory() const;
  size_t sweep_queue_bytes() const { return sweeps_.bytes(); }
  TaskStats stats() const;

  const TableShape& shape() const { return shape_; }
  Parts& parts() { return parts_; }
  State& state() { return parts_.state; }
  proto::Lineage& lineage() { return *parts_.state.progress.mutable_lineage(); }

 private:
  // Subtracts about `budget` trades of the open expiry, none past `last`.
  void StepExpiry(size_t budget, Position last = UINT64_MAX);
  void NoteDays(const Batch& batch, size_t records);
  void ApplyVersions(Batch& batch, Day held_from);
  bool expiring() const;
  bool rotating() const;

  TableShape shape_;
  Parts parts_;
  TradeIds ids_;
  Join join_;
  LevelSweeps sweeps_;
  SellerUpdates updates_;
  Batch stored_;  // Trades read back, from postings or from a journal.
  std::optional<size_t> next_missing_part_;
  bool reshaped_ = false;
  uint64_t revision_ = 0;
  uint64_t too_old_ = 0;
  uint64_t swept_ = 0;
};

}  // namespace tiermix
