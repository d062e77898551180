#pragma once

#include <absl/functional/function_ref.h>

#include <array>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "model/day.h"
#include "state/run.h"
#include "state/shard.h"

namespace rocksdb {
class Iterator;
}

namespace tiermix {

// The store's key spaces, a column family each.
enum class Space : uint8_t { kProgress, kBookmarks, kSellers, kPostings, kTotals, kTradeIds };

inline constexpr std::array<std::string_view, 6> kSpaceNames = {
    "default", "bookmarks", "sellers", "postings", "totals", "trade_ids"};

// RocksDB, written only in whole sorted files: there is no memtable and no write-ahead log.
// Thread-safe. Any call throws Failure on a full disk or a damaged file.
class Store {
 public:
  enum class Access : uint8_t {
    kWrite,  // The caller holds the StateFolder.
    kRead,   // Sees the last checkpoint, also while another process writes.
  };

  class Cursor {
   public:
    Cursor(const Store& store, Space space);
    ~Cursor();

    // Each returns false at the end of the space.
    bool Seek(std::string_view key);
    bool Next();

    std::string_view key() const;
    std::string_view value() const;

   private:
    bool Valid() const;

    const Store& store_;
    std::unique_ptr<rocksdb::Iterator> iterator_;
  };

  // What a read sees while the view is frozen.
  enum class View : uint8_t { kFrozen, kNewest };

  // Written, but not yet part of the store.
  struct File {
    Space space{};
    std::string path;
  };

  Store(const std::filesystem::path& state_folder, Access access, size_t cache_bytes);
  ~Store();

  // Calls `found(i, value)` for each of `keys` that is held. They are sorted.
  void Read(Space space, std::span<const std::string_view> keys,
            absl::FunctionRef<void(size_t, std::string_view)> found,
            View view = View::kFrozen) const;

  // The runs follow one another in key order, and are not all empty.
  File WriteFile(Space space, std::span<PendingRun> runs);

  // Adds the files, all or none, durably. Those of one space must not overlap.
  void Install(std::span<const File> files);

  // Between these two calls, reads do not see what is installed. Safe only beside reads of
  // View::kNewest.
  void FreezeView();
  void ThawView();

  // Empties a space. If cut short, it may leave any part.
  void Clear(Space space);

  // Gives back the disk that earlier days' postings take. They must never be read again. Those
  // days' trade ids go as their files are compacted.
  void DropBefore(Day day);
  // Compacts the trade ids in `range` now.
  void PurgeTradeIds(HashRange range);

  bool Empty(Space space) const;
  uint64_t DiskBytes(Space space) const;

  // The names of the sorted files in use.
  std::vector<std::string> LiveFiles() const;

  // Reads every block of every file against its checksum.
  void VerifyChecksums() const;

 private:
  struct Database;
  std::unique_ptr<Database> db_;
};

}  // namespace tiermix
