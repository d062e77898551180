#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <vector>

#include "base/clock.h"
#include "model/share.h"
#include "state/state_folder.h"

// A snapshot is a folder: a copy of one checkpoint, and a list of its files with their checksums.
// It shares no file with live state, so damage to one does not reach the other. Routine snapshots
// in one folder share the files that did not change between them.
namespace tiermix {

struct SnapshotInfo {
  std::filesystem::path path;
  Instant created;
  Instant checkpoint_time;
  int64_t live_trades = 0;
  uint64_t bytes = 0;
  bool routine = false;
  Share share;
};

// Each copies the state's last checkpoint, also while a daemon runs. The snapshot appears whole or
// not at all. A routine one is named by its time.
SnapshotInfo CreateSnapshot(const std::filesystem::path& state, const std::filesystem::path& to,
                            Instant now);
SnapshotInfo CreateRoutineSnapshot(const std::filesystem::path& state,
                                   const std::filesystem::path& folder, Instant now);

// The snapshot at `path` or, if that is a folder of snapshots, the newest. For a job of several
// tasks, the same in each task's folder.
std::vector<SnapshotInfo> SnapshotsAt(const std::filesystem::path& path);

// Reads all of a snapshot, and throws Failure if it is damaged.
void CheckSnapshot(const std::filesystem::path& snapshot);

// Checks the snapshot first. Throws UsageError if `state` already holds state.
SnapshotInfo RestoreSnapshot(const std::filesystem::path& from, const std::filesystem::path& state);

// Replaces the store, which must be closed, with a snapshot that has been checked.
SnapshotInfo RestoreSnapshot(const std::filesystem::path& from, const StateFolder& held);

// Oldest first. Warns of those whose list is damaged, and leaves them out.
std::vector<SnapshotInfo> ListSnapshots(const std::filesystem::path& folder);

// Deletes all but the newest `keep` routine snapshots, and returns what it deleted.
std::vector<SnapshotInfo> PruneSnapshots(const std::filesystem::path& folder, size_t keep);

}  // namespace tiermix
