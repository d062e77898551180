#include "state/state_folder.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <fstream>
#include <random>
#include <system_error>

#include "base/clock.h"
#include "base/errors.h"
#include "base/files.h"

namespace tiermix {

namespace fs = std::filesystem;

StateFolder::StateFolder(fs::path path) : path_(std::move(path)) {
  if (fs::exists(SnapshotManifest(path_))) {
    throw UsageError(
        "{0} is a snapshot. Make state of it with `tiermix snapshot restore --from {0}`.",
        path_.string());
  }
  std::error_code error;
  fs::create_directories(path_, error);
  if (error) {
    throw Failure("Cannot make the state folder {}: {}. Choose another with --state.",
                  path_.string(), error.message());
  }
  if (!fs::exists(FormatFile(path_))) {
    // From now on these are deleted unseen, and the folder may be the user's own, such as `.`.
    for (const char* name : {"rocksdb", "rocksdb.new", "rocksdb.deleted"}) {
      if (!fs::exists(path_ / name)) continue;
      throw UsageError(
          "{} is in the way: tiermix needs that name, and the folder has no FORMAT to show that it "
          "is tiermix's. Move it aside, or choose another --state.",
          (path_ / name).string());
    }
    WriteDurably(FormatFile(path_), fmt::format("tiermix-state {}\n", kFormatVersion));
  }
  CheckVersion(path_);
  lock_ = open(FormatFile(path_).c_str(), O_RDONLY | O_CLOEXEC);
  if (flock(lock_, LOCK_EX | LOCK_NB) != 0) {
    close(lock_);
    throw Failure(
        "The state in {} is in use by another tiermix. Stop that one, or give this one a --state "
        "of its own.",
        path_.string());
  }
}

StateFolder::~StateFolder() { close(lock_); }

void StateFolder::DeleteStore(const fs::path& path) {
  if (!fs::exists(StoreFolder(path))) return;
  const fs::path doomed = path / "rocksdb.deleted";
  fs::remove_all(doomed);
  fs::rename(StoreFolder(path), doomed);
  fs::remove_all(doomed);
}

bool StateFolder::HoldsState(const fs::path& path) {
  return fs::exists(FormatFile(path)) && fs::exists(StoreFolder(path) / "CURRENT");
}

void StateFolder::CheckReadable(const fs::path& path) {
  if (!HoldsState(path)) {
    throw UsageError("{} holds no tiermix state. Name the folder that `tiermix run --state` wrote.",
                     path.string());
  }
  CheckVersion(path);
}

void StateFolder::CheckVersion(const fs::path& path) {
  std::string kind;
  int version = 0;
  std::ifstream(FormatFile(path)) >> kind >> version;
  if (kind != "tiermix-state" || version < 1) {
    throw Failure("{} is unreadable, or is not tiermix's. Check --state, or restore a snapshot.",
                  FormatFile(path).string());
  }
  if (version > kFormatVersion) {
    throw UsageError("The state in {} has format {}, and this tiermix reads up to {}. Upgrade it.",
                     path.string(), version, kFormatVersion);
  }
}

std::string StateFolder::InstanceId() const {
  std::string id;
  if (std::ifstream(path_ / "INSTANCE") >> id) return id;
  id = fmt::format("{:016}-{:08x}", Clock().Now().time_since_epoch().count(),
                   std::random_device()());
  WriteDurably(path_ / "INSTANCE", id + "\n");
  return id;
}

}  // namespace tiermix
