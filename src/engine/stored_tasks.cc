#include "engine/stored_tasks.h"

#include <spdlog/spdlog.h>

#include "base/errors.h"
#include "operators/settings.h"
#include "state/state.h"
#include "state/state_folder.h"
#include "state/task_folders.h"

namespace tiermix {
namespace {

namespace fs = std::filesystem;

std::optional<proto::Progress> ProgressIn(const fs::path& dir) {
  if (dir.empty() || !StateFolder::HoldsState(dir)) return std::nullopt;
  return ReadProgress(Store(dir, Store::Access::kRead, 0));
}

bool HoldsInput(const std::optional<proto::Progress>& progress) {
  return progress && (progress->known_sellers() != 0 || !progress->day_trades().empty());
}

}  // namespace

std::optional<TableShape> StoredShape(const fs::path& dir) {
  std::optional<proto::Progress> progress = ProgressIn(dir);
  for (const Share share : CurrentTasksIn(dir)) {
    if (!progress) progress = ProgressIn(TaskFolder(dir, share));
  }
  return progress ? std::optional(ToShape(progress->settings())) : std::nullopt;
}

std::vector<JobOptions> StoredTasks(const JobOptions& options) {
  std::vector<JobOptions> tasks;
  for (const Share share : CurrentTasksIn(options.state.dir)) tasks.push_back(options.For(share));
  if (tasks.empty()) tasks.push_back(options);
  return tasks;
}

bool IsUnpublishedBackfill(const fs::path& dir) {
  const std::optional<proto::Progress> progress = ProgressIn(dir);
  return HoldsInput(progress) && progress->lineage().name().empty();
}

void DropOtherSplits(const JobOptions& options, std::optional<Split> split) {
  const fs::path& root = options.state.dir;
  fs::remove_all(ResplitFolder(root));
  std::vector<Share> others = TaskFoldersIn(root);
  others.emplace_back();
  std::erase_if(others, [&](Share share) { return share.tasks == options.tasks; });
  for (const Share share : others) {
    const fs::path folder = TaskFolder(root, share);
    if (!fs::exists(StateFolder::FormatFile(folder))) continue;  // Not tiermix's.
    const std::optional<proto::Progress> progress = ProgressIn(folder);
    if (HoldsInput(progress)) {
      const proto::Lineage& own = progress->lineage();
      if (!split || own.origin() != split->origin || own.generation() >= split->generation ||
          own.ahead()) {
        throw UsageError(
            "The state in {} is of a job with cluster.tasks = {}, not {}, and no re-split of {:?} "
            "has taken it over. Check name and cluster.tasks, run `tiermix resplit`, or move it "
            "aside.",
            folder.string(), share.tasks, options.tasks, options.name);
      }
      spdlog::info("Deleting the state in {}, from before the job was re-split", folder.string());
    }
    StateFolder::DeleteStore(folder);
    if (!share.whole()) fs::remove_all(folder);
  }
}

}  // namespace tiermix
