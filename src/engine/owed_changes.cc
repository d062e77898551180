#include "engine/owed_changes.h"

#include <mutex>

#include "engine/table_scan.h"

namespace tiermix {
namespace {

// A recount only moves sums between a row's buckets, so a row can go only if they cancel.
class CancellingRows final : public TableWriter {
 public:
  explicit CancellingRows(proto::Progress& progress) : progress_(progress) {}

  void Write(const RowBlock& rows) override {
    rows.ForEach([&](const Row& row) {
      Sums all;
      ForEachBucket(row.totals, [&](Bucket /*bucket*/, const Sums& sums) { all += sums; });
      if (all.count != 0 || all.amount.units != 0) return;
      const std::scoped_lock lock(mutex_);
      progress_.add_rows_at_risk(row.buyer.ToString());
    });
  }
  void Flush() override {}
  void Finish() override {}

 private:
  std::mutex mutex_;
  proto::Progress& progress_;
};

}  // namespace

void NoteOwedChanges(Task& task) {
  proto::Progress& progress = task.state().progress;
  if (!task.reshaped()) return;
  progress.set_rows_due(true);
  CancellingRows at_risk(progress);
  if (progress.recounting()) WriteTable(task, at_risk);
}

void WriteOwedChanges(Task& task, TableOutput& output) {
  proto::Progress& progress = task.state().progress;
  RowBlock gone;
  RowBlock found;
  Arena arena;
  for (const std::string& text : progress.rows_at_risk()) {
    const Id buyer = Id::FromText(text, arena);
    found.Clear();
    task.state().totals[ShardOf(buyer.hash())].Find(buyer, found);
    if (found.size() == 0) gone.Add({buyer, {}});
  }
  output.writer().Write(gone);
  output.WriteAll(task);
  progress.clear_rows_at_risk();
  progress.set_rows_due(false);
}

}  // namespace tiermix
