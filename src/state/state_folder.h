#pragma once

#include <filesystem>
#include <string>

namespace tiermix {

// A state's folder, held against other writers for as long as this object lives.
//
//   FORMAT     the format version; also the lock
//   INSTANCE   this copy's name in the consumer group; never part of a snapshot
//   rocksdb/   the store
class StateFolder {
 public:
  static constexpr int kFormatVersion = 1;

  // Creates the folder if need be. Throws if another process holds it.
  explicit StateFolder(std::filesystem::path path);
  StateFolder(const StateFolder&) = delete;
  StateFolder& operator=(const StateFolder&) = delete;
  ~StateFolder();

  static bool HoldsState(const std::filesystem::path& path);
  // Throws UsageError unless `path` holds state in a format that this release reads.
  static void CheckReadable(const std::filesystem::path& path);

  static std::filesystem::path FormatFile(const std::filesystem::path& path) {
    return path / "FORMAT";
  }
  static std::filesystem::path StoreFolder(const std::filesystem::path& path) {
    return path / "rocksdb";
  }
  // Emptied whenever the store is opened for writing.
  static std::filesystem::path ScratchFolder(const std::filesystem::path& path) {
    return StoreFolder(path) / "scratch";
  }
  // Only a snapshot has this.
  static std::filesystem::path SnapshotManifest(const std::filesystem::path& path) {
    return path / "SNAPSHOT";
  }

  const std::filesystem::path& path() const { return path_; }

  // Deletes the store in one step. The caller holds the folder, and has closed the store.
  static void DeleteStore(const std::filesystem::path& path);

  // Made on first use.
  std::string InstanceId() const;

 private:
  static void CheckVersion(const std::filesystem::path& path);

  std::filesystem::path path_;
  int lock_ = -1;
};

}  // namespace tiermix
