#pragma once

#include <filesystem>
#include <span>
#include <vector>

#include "model/share.h"

// In a job of several tasks, the folders of state and of snapshots have one within for each task,
// such as task-0-of-4. In a job of one task they are that task's own.
namespace tiermix {

std::filesystem::path TaskFolder(const std::filesystem::path& root, Share share);

// Where a re-split makes the new tasks' folders. It is deleted unseen, and `root` may hold the
// user's own files, so the name must be nobody else's.
inline std::filesystem::path ResplitFolder(const std::filesystem::path& root) {
  return root / ".tiermix-resplit";
}

// The tasks that have a folder within `root`, in order.
std::vector<Share> TaskFoldersIn(const std::filesystem::path& root);

// A task's folder stays when the task moves away, to shorten its recovery should it come back. So
// the file TASKS lists those that are kept current.
void NoteCurrentTasks(const std::filesystem::path& root, std::span<const Share> tasks);
// Without that file, as in a snapshot, all are.
std::vector<Share> CurrentTasksIn(const std::filesystem::path& root);

}  // namespace tiermix
