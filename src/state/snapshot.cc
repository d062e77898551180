#include "state/snapshot.h"

#include <absl/time/time.h>
#include <spdlog/spdlog.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <fstream>
#include <iterator>
#include <optional>

#include "base/errors.h"
#include "base/files.h"
#include "base/temp_folder.h"
#include "state/pinned_copy.h"
#include "state/state.h"
#include "state/state_folder.h"
#include "state/task_folders.h"

namespace tiermix {
namespace {

namespace fs = std::filesystem;
using Manifest = proto::SnapshotManifest;

constexpr std::string_view kUnfinishedPrefix = ".tiermix-unfinished-";

// Empty if the file cannot be read.
std::optional<uint64_t> Checksum(const fs::path& path) {
  std::ifstream file(path, std::ios::binary);
  std::vector<char> block(1 << 20);
  XXH3_state_t state;
  XXH3_64bits_reset(&state);
  while (file.read(block.data(), std::ssize(block)).gcount() > 0) {
    XXH3_64bits_update(&state, block.data(), static_cast<size_t>(file.gcount()));
  }
  return file.eof() && !file.bad() ? std::optional(XXH3_64bits_digest(&state)) : std::nullopt;
}

std::string Seal(std::string_view bytes) {
  return fmt::format("{:016x}", XXH3_64bits(bytes.data(), bytes.size()));
}

Failure Damaged(const fs::path& snapshot, const std::string& file) {
  return Failure(
      "The snapshot {} is damaged: {} is missing or does not match its checksum. Use another; "
      "`tiermix snapshot list` shows them.",
      snapshot.string(), file);
}

Manifest ReadManifest(const fs::path& snapshot) {
  const fs::path path = StateFolder::SnapshotManifest(snapshot);
  std::ifstream file(path, std::ios::binary);
  if (!file) {
    throw UsageError("{} is not a snapshot. Name a folder that `tiermix snapshot create` wrote.",
                     snapshot.string());
  }
  const std::string sealed(std::istreambuf_iterator<char>(file), {});
  const std::string bytes = sealed.substr(0, sealed.size() - Seal("").size());
  Manifest manifest;
  if (bytes + Seal(bytes) != sealed || !manifest.ParseFromString(bytes)) {
    throw Damaged(snapshot, path.filename());
  }
  return manifest;
}

SnapshotInfo Describe(const fs::path& path, const Manifest& manifest) {
  SnapshotInfo info{.path = path,
                    .created = Instant(Duration(manifest.created())),
                    .checkpoint_time = Instant(Duration(manifest.checkpoint_time())),
                    .live_trades = manifest.live_trades(),
                    .routine = manifest.routine(),
                    .share = {manifest.task(), std::max(manifest.tasks(), 1U)}};
  for (const Manifest::File& file : manifest.files()) info.bytes += file.bytes();
  return info;
}

Manifest StartManifest(const fs::path& state, const PinnedCopy& copy, Instant now) {
  // Checked in place, so that a message names the right folder. Copying damage would in time
  // prune every good snapshot.
  Store(state, Store::Access::kRead, 0).VerifyChecksums();
  const auto progress = ReadProgress(Store(copy.path(), Store::Access::kRead, 0));
  CheckWhole(progress, state);
  Manifest manifest;
  manifest.set_created(now.time_since_epoch().count());
  manifest.set_checkpoint_time(progress->checkpoint_time());
  manifest.set_task(progress->settings().task());
  manifest.set_tasks(progress->settings().tasks());
  for (const auto& [day, trades] : progress->day_trades()) {
    manifest.set_live_trades(manifest.live_trades() + trades);
  }
  return manifest;
}

// `routine_after` is set for a routine snapshot: the one before it, or an empty path.
SnapshotInfo Create(const fs::path& state, const fs::path& to, Instant now,
                    const std::optional<fs::path>& routine_after) {
  if (fs::exists(to) && !(fs::is_directory(to) && fs::is_empty(to))) {
    throw UsageError("{} already exists. Give the snapshot a new name.", to.string());
  }
  const PinnedCopy copy(state);
  Manifest manifest = StartManifest(state, copy, now);
  manifest.set_routine(routine_after.has_value());

  const fs::path parent = (fs::absolute(to) / "").parent_path().parent_path();
  fs::create_directories(parent);
  const TempFolder draft(parent / kUnfinishedPrefix);
  fs::create_directory(StateFolder::StoreFolder(draft.path()));
  for (const fs::directory_entry& source : fs::recursive_directory_iterator(copy.path())) {
    if (source.is_directory()) continue;
    const fs::path name = source.path().lexically_relative(copy.path());
    const std::optional<uint64_t> checksum = Checksum(source);
    if (!checksum) throw Failure("Cannot read {}. Check the disk.", (state / name).string());
    if (routine_after && !routine_after->empty() && Checksum(*routine_after / name) == checksum) {
      fs::create_hard_link(*routine_after / name, draft.path() / name);
    } else {
      fs::copy_file(source, draft.path() / name);
      Sync(draft.path() / name);
    }
    Manifest::File& file = *manifest.add_files();
    file.set_path(name);
    file.set_bytes(source.file_size());
    file.set_xxh3(*checksum);
  }
  Sync(StateFolder::StoreFolder(draft.path()));
  const std::string bytes = manifest.SerializeAsString();
  WriteDurably(StateFolder::SnapshotManifest(draft.path()), bytes + Seal(bytes));
  fs::permissions(draft.path(), fs::status(state).permissions());
  fs::rename(draft.path(), to);
  Sync(parent);
  return Describe(to, manifest);
}

}  // namespace

SnapshotInfo CreateSnapshot(const fs::path& state, const fs::path& to, Instant now) {
  return Create(state, to, now, std::nullopt);
}

SnapshotInfo CreateRoutineSnapshot(const fs::path& state, const fs::path& folder, Instant now) {
  const std::vector<SnapshotInfo> earlier = ListSnapshots(folder);
  const std::string name =
      absl::FormatTime("%Y%m%dT%H%M%E3SZ", absl::FromUnixMicros(now.time_since_epoch().count()),
                       absl::UTCTimeZone());
  return Create(state, folder / name, now, earlier.empty() ? fs::path() : earlier.back().path);
}

std::vector<SnapshotInfo> SnapshotsAt(const fs::path& path) {
  std::vector<Share> shares = TaskFoldersIn(path);
  if (shares.empty()) shares.emplace_back();
  std::vector<SnapshotInfo> snapshots;
  for (const Share share : shares) {
    const fs::path own = TaskFolder(path, share);
    const std::vector<SnapshotInfo> within =
        fs::is_directory(own) ? ListSnapshots(own) : std::vector<SnapshotInfo>();
    snapshots.push_back(within.empty() ? Describe(own, ReadManifest(own)) : within.back());
  }
  return snapshots;
}

void CheckSnapshot(const fs::path& snapshot) {
  const Manifest manifest = ReadManifest(snapshot);
  for (const Manifest::File& file : manifest.files()) {
    const fs::path name = fs::path(file.path()).lexically_normal();
    const bool inside = name.is_relative() && !name.empty() && *name.begin() != "..";
    if (!inside || Checksum(snapshot / name) != file.xxh3()) throw Damaged(snapshot, file.path());
  }
  StateFolder::CheckReadable(snapshot);
}

SnapshotInfo RestoreSnapshot(const fs::path& from, const fs::path& state) {
  if (fs::exists(StateFolder::StoreFolder(state))) {
    throw UsageError("{} already holds state. Restore into a new folder, or move that one aside.",
                     state.string());
  }
  CheckSnapshot(from);
  return RestoreSnapshot(from, StateFolder(state));
}

SnapshotInfo RestoreSnapshot(const fs::path& from, const StateFolder& held) {
  const fs::path& state = held.path();
  const Manifest manifest = ReadManifest(from);
  const TempFolder draft(state / kUnfinishedPrefix);
  fs::create_directory(StateFolder::StoreFolder(draft.path()));
  for (const Manifest::File& file : manifest.files()) {
    const fs::path copy = draft.path() / file.path();
    fs::copy_file(from / file.path(), copy);
    fs::permissions(copy, fs::perms::owner_write, fs::perm_options::add);
    Sync(copy);
  }
  Sync(StateFolder::StoreFolder(draft.path()));
  StateFolder::DeleteStore(state);
  fs::rename(StateFolder::StoreFolder(draft.path()), StateFolder::StoreFolder(state));
  Sync(state);
  return Describe(from, manifest);
}

std::vector<SnapshotInfo> ListSnapshots(const fs::path& folder) {
  std::vector<SnapshotInfo> snapshots;
  if (!fs::exists(folder)) return snapshots;
  for (const fs::path& path : fs::directory_iterator(folder)) {
    if (path.filename().string().starts_with('.')) continue;  // Drafts are hidden.
    if (!fs::exists(StateFolder::SnapshotManifest(path))) continue;
    try {
      snapshots.push_back(Describe(path, ReadManifest(path)));
    } catch (const Failure& damaged) {
      spdlog::warn("{}", damaged.what());
    }
  }
  std::ranges::sort(snapshots, {}, &SnapshotInfo::created);
  return snapshots;
}

std::vector<SnapshotInfo> PruneSnapshots(const fs::path& folder, size_t keep) {
  std::vector<SnapshotInfo> doomed = ListSnapshots(folder);
  std::erase_if(doomed, [](const SnapshotInfo& snapshot) { return !snapshot.routine; });
  doomed.resize(doomed.size() - std::min(keep, doomed.size()));
  for (const SnapshotInfo& snapshot : doomed) fs::remove_all(snapshot.path);

  // What a process left when it was killed while taking one.
  if (!fs::exists(folder)) return doomed;
  const auto abandoned = fs::file_time_type::clock::now() - std::chrono::hours(24);
  for (const fs::path& path : fs::directory_iterator(folder)) {
    if (path.filename().string().starts_with(kUnfinishedPrefix) &&
        fs::last_write_time(path) < abandoned) {
      fs::remove_all(path);
    }
  }
  return doomed;
}

}  // namespace tiermix
