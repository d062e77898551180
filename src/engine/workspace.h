#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>

#include "base/temp_folder.h"
#include "engine/environment.h"
#include "operators/task.h"
#include "state/state_folder.h"

namespace tiermix {

// A task on its folder: checkpoints it, and keeps it within its memory.
class Workspace {
 public:
  // With no folder, it works in a temporary one.
  Workspace(Environment& environment, const std::filesystem::path& folder);

  Task& task() { return *task_; }
  const Workers& workers() const { return workers_; }
  const StateFolder& folder() const { return folder_; }
  const std::filesystem::path& path() const { return path_; }
  bool temporary() const { return temporary_.has_value(); }

  // Drops all that is not checkpointed; the other two drop the rest too. Each makes a new task.
  void Reopen();
  void Wipe();
  void Restore(const std::filesystem::path& snapshot);

  // Work that publishes cannot wait for a checkpoint, so from now on memory is kept free for a
  // copy. Call it straight after a checkpoint.
  void PrepareToPublish();
  // Such a checkpoint comes in two steps, so that it can wait for its transaction in between.
  // Freeze waits for the one before.
  std::unique_ptr<Checkpoint> Freeze(Checkpoint::Mode mode = Checkpoint::Mode::kBesideWork);
  void Install(std::unique_ptr<Checkpoint> checkpoint, Priority priority = Priority::kNormal);
  // Both steps, in place, and the wait.
  void CheckpointNow();
  void PollCheckpoint();
  void AwaitCheckpoint();
  uint64_t checkpoints() const { return checkpoints_; }

  // Only a checkpoint can make enough room; or so it will be before a leisurely one is done.
  bool NeedsCheckpoint() const;
  bool NeedsCheckpointSoon() const;
  bool OverBudget() const;
  // Evicts if memory is short, and waits for the checkpoint being installed if that is the only
  // way.
  void Trim();
  // For work that publishes nothing, and so may checkpoint at any point.
  void MakeRoom();

  // Adds or subtracts all live postings.
  void CountPostings(Join::Effect effect);
  // Makes the totals anew from the postings, if the state says that it must.
  void RecountIfDue();

 private:
  void Close();
  size_t EvictAt() const;

  Environment& environment_;
  std::optional<TempFolder> temporary_;
  std::filesystem::path path_;
  StateFolder folder_;
  Workers workers_;
  std::unique_ptr<Store> store_;
  std::unique_ptr<Task> task_;
  std::unique_ptr<Background> installing_;
  uint64_t checkpoints_ = 0;
};

}  // namespace tiermix
