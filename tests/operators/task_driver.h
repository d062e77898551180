#pragma once

#include <memory>
#include <set>
#include <vector>

#include "base/temp_folder.h"
#include "operators/task.h"
#include "support/fast_folder.h"
#include "support/naive_model.h"

namespace tiermix::testing {

// A task on the real store, with no clock, source or sink but the test.
class TaskDriver {
 public:
  static constexpr Day kStart{20'000};

  explicit TaskDriver(TableShape shape = {}, const JoinOptions& join = {}, size_t threads = 1)
      : shape_(std::move(shape)) {
    Open(join, threads);
    Apply({});
  }

  Task& task() { return *task_; }
  const Store& store() const { return *store_; }
  Day today() const { return today_; }
  Day first_day() const { return today_ - shape_.window_days + 1; }

  // Returns the indexes of the events that were rejected.
  std::set<size_t> Apply(const std::vector<Event>& events, size_t chunks = 1) {
    Batch batch(chunks);
    for (size_t i = 0; i < events.size(); ++i)
      events[i].AddTo(batch[i * chunks / events.size()], i);
    task_->Apply(batch, {today_});
    std::set<size_t> rejected;
    for (const Chunk& chunk : batch) {
      for (const Rejected& letter : chunk.rejected) rejected.insert(std::stoul(letter.position));
    }
    return rejected;
  }

  void PassDays(int days) {
    today_ = today_ + days;
    Apply({});
  }

  void Drain(size_t budget = 1000) {
    while (task_->sweeping()) task_->StepSweeps(budget);
  }

  // The table as a reader of the changed rows has it.
  const Table& Publish() {
    for (const RowBlock& rows : task_->TakeChangedRows()) Merge(rows, published_);
    return published_;
  }

  // The table as a file would have it.
  Table Scan() {
    Table table;
    for (size_t shard = 0; shard < kShards; ++shard) {
      RowBlock rows;
      task_->state().totals[shard].Scan(HashRange::Shard(shard), rows);
      Merge(rows, table);
    }
    return table;
  }

  // Moves a checkpoint on by one of its three steps, between which the task works on.
  void StepCheckpoint() {
    if (!task_->state().frozen()) {
      Publish();
      frozen_ = task_->Freeze(Checkpoint::Mode::kBesideWork);
    } else if (frozen_) {
      std::move(*std::exchange(frozen_, nullptr)).Install(*store_, *workers_);
    } else {
      task_->state().Thaw();
    }
  }

  void FinishCheckpoint() {
    while (task_->state().frozen()) StepCheckpoint();
  }

  void Restart(const JoinOptions& join = {}, size_t threads = 1) {
    FinishCheckpoint();
    Publish();
    std::move(*task_->Freeze(Checkpoint::Mode::kInPlace)).Install(*store_, *workers_);
    Open(join, threads);
  }

 private:
  void Open(const JoinOptions& join, size_t threads) {
    task_.reset();
    store_.reset();
    workers_ = std::make_unique<Workers>(threads);
    store_ = std::make_unique<Store>(folder_.path(), Store::Access::kWrite, 1 << 20);
    task_ = std::make_unique<Task>(shape_, join, *store_, *workers_);
    task_->TrackRows();
  }

  TableShape shape_;
  TempFolder folder_{FastFolderPrefix()};
  std::unique_ptr<Workers> workers_;
  std::unique_ptr<Store> store_;
  std::unique_ptr<Task> task_;
  std::unique_ptr<Checkpoint> frozen_;
  Day today_ = kStart;
  Table published_;
};

}  // namespace tiermix::testing
