#include <fmt/core.h>

#include <memory>

#include "commands.h"
#include "engine/stored_tasks.h"
#include "job_flags.h"
#include "model/calendar.h"
#include "state/snapshot.h"
#include "state/task_folders.h"
#include "terminal.h"

namespace tiermix {
namespace {

struct SnapshotArgs {
  // The shape does not matter here, so the state need not be readable, or even there.
  JobOptions Resolve() const { return job.Resolve(TableShape()); }
  std::vector<std::filesystem::path> Folders(const JobOptions& options) const {
    const std::filesystem::path root =
        path.empty() ? options.snapshot.dir : std::filesystem::path(path);
    std::vector folders = {root};
    for (const Share share : TaskFoldersIn(root)) folders.push_back(TaskFolder(root, share));
    return folders;
  }

  JobFlags job{Purpose::kState};
  std::string path;
  int64_t keep = 0;
};

void Print(std::string_view verb, const SnapshotInfo& snapshot) {
  fmt::print("{}{}  checkpoint of {}  {} trades  {} bytes\n", verb, snapshot.path.string(),
             Calendar("UTC").Format(snapshot.checkpoint_time), WithCommas(snapshot.live_trades),
             WithCommas(static_cast<int64_t>(snapshot.bytes)));
}

void Create(const SnapshotArgs& args) {
  const Instant now = Clock().Now();
  for (const JobOptions& task : StoredTasks(args.Resolve())) {
    Print("created ",
          args.path.empty()
              ? CreateRoutineSnapshot(task.state.dir, task.snapshot.dir, now)
              : CreateSnapshot(task.state.dir, TaskFolder(args.path, task.shape.share), now));
  }
}

void Restore(const SnapshotArgs& args) {
  const JobOptions options = args.Resolve();
  for (const SnapshotInfo& snapshot : SnapshotsAt(args.path)) {
    Print("restored ",
          RestoreSnapshot(snapshot.path, TaskFolder(options.state.dir, snapshot.share)));
  }
}

void List(const SnapshotArgs& args) {
  const std::vector<std::filesystem::path> folders = args.Folders(args.Resolve());
  bool any = false;
  for (const std::filesystem::path& folder : folders) {
    for (const SnapshotInfo& snapshot : ListSnapshots(folder)) {
      Print("", snapshot);
      any = true;
    }
  }
  if (!any) fmt::print(stderr, "There are no snapshots in {}.\n", folders.front().string());
}

void Prune(const SnapshotArgs& args) {
  const JobOptions options = args.Resolve();
  const size_t keep = args.keep == 0 ? options.snapshot.keep : static_cast<size_t>(args.keep);
  for (const std::filesystem::path& folder : args.Folders(options)) {
    for (const SnapshotInfo& snapshot : PruneSnapshots(folder, keep)) Print("deleted ", snapshot);
  }
}

Command Subcommand(std::string name, std::string summary, void (*action)(const SnapshotArgs&),
                   const std::function<std::vector<Option>(SnapshotArgs&)>& options) {
  const auto args = std::make_shared<SnapshotArgs>();
  return {.name = std::move(name),
          .summary = std::move(summary),
          .options = args->job.Options(options(*args)),
          .run = [args, action] {
            action(*args);
            return ExitStatus::kDone;
          }};
}

Option FolderOption(SnapshotArgs& args) {
  return {"--dir", "DIR", "The folder of snapshots; snapshot.dir if not given", &args.path};
}

}  // namespace

Command SnapshotCommand() {
  using Options = std::vector<Option>;
  return {
      .name = "snapshot",
      .summary = "Create, restore, list and prune copies of the state",
      .details = "A snapshot is a checksummed folder that can be moved to another machine.",
      .examples = {"tiermix snapshot create --state st --to before-upgrade",
                   "tiermix snapshot restore --from before-upgrade --state st2"},
      .subcommands = {
          Subcommand("create", "Copy the last checkpoint, also while a daemon runs", Create,
                     [](SnapshotArgs& args) -> Options {
                       return {{"--to", "PATH", "A new folder; in snapshot.dir if not given",
                                &args.path}};
                     }),
          Subcommand("restore", "Check a snapshot, and make new state of it", Restore,
                     [](SnapshotArgs& args) -> Options {
                       return {{.name = "--from",
                                .value = "PATH",
                                .help = "A snapshot, or a folder of them for its newest",
                                .target = &args.path,
                                .required = true}};
                     }),
          Subcommand("list", "List the snapshots, oldest first", List,
                     [](SnapshotArgs& args) -> Options { return {FolderOption(args)}; }),
          Subcommand("prune", "Delete the oldest snapshots, except those named with --to", Prune,
                     [](SnapshotArgs& args) -> Options {
                       return {FolderOption(args),
                               {.name = "--keep",
                                .value = "N",
                                .help = "How many to keep; snapshot.keep if not given",
                                .target = &args.keep,
                                .min = 1}};
                     }),
      }};
}

}  // namespace tiermix
