#include "state/task_folders.h"

#include <fmt/format.h>

#include <algorithm>
#include <fstream>
#include <iterator>
#include <set>
#include <string>

#include "base/files.h"

namespace tiermix {
namespace {

namespace fs = std::filesystem;

std::string NameOf(Share share) { return fmt::format("task-{}-of-{}", share.task, share.tasks); }

fs::path ListFile(const fs::path& root) { return root / "TASKS"; }

}  // namespace

fs::path TaskFolder(const fs::path& root, Share share) {
  return share.whole() ? root : root / NameOf(share);
}

std::vector<Share> TaskFoldersIn(const fs::path& root) {
  std::vector<Share> found;
  if (!fs::is_directory(root)) return found;
  std::set<std::string> names;
  for (const fs::path& path : fs::directory_iterator(root)) names.insert(path.filename());
  for (uint32_t tasks = 2; tasks <= Share::kMaxTasks; ++tasks) {
    for (uint32_t task = 0; task < tasks; ++task) {
      if (names.contains(NameOf({task, tasks}))) found.push_back({task, tasks});
    }
  }
  return found;
}

void NoteCurrentTasks(const fs::path& root, std::span<const Share> tasks) {
  std::string names;
  for (const Share share : tasks) names += NameOf(share) + '\n';
  WriteDurably(ListFile(root), names);
}

std::vector<Share> CurrentTasksIn(const fs::path& root) {
  std::vector<Share> tasks = TaskFoldersIn(root);
  if (std::ifstream list(ListFile(root)); list) {
    const std::set<std::string> listed(std::istream_iterator<std::string>(list), {});
    std::erase_if(tasks, [&](Share share) { return !listed.contains(NameOf(share)); });
  }
  return tasks;
}

}  // namespace tiermix
