#include "state/store.h"

#include <rocksdb/convenience.h>
#include <rocksdb/db.h>
#include <rocksdb/snapshot.h>
#include <rocksdb/sst_file_writer.h>

#include <optional>
#include <thread>

#include "base/errors.h"
#include "base/files.h"
#include "state/key.h"
#include "state/state_folder.h"
#include "state/store_options.h"

namespace tiermix {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

namespace {

rocksdb::WriteOptions Unlogged() {
  rocksdb::WriteOptions writing;
  writing.disableWAL = true;
  return writing;
}

}  // namespace

struct Store::Database {
  Database(fs::path state_folder, size_t cache_bytes)
      : folder(std::move(state_folder)), options(cache_bytes) {}

  rocksdb::Status Open(Access access) { return Open(access, StateFolder::StoreFolder(folder)); }

  rocksdb::Status Open(Access access, const std::string& path) {
    std::vector<rocksdb::ColumnFamilyDescriptor> families;
    for (size_t i = 0; i < kSpaceNames.size(); ++i) {
      families.emplace_back(std::string(kSpaceNames[i]), options.For(static_cast<Space>(i)));
    }
    std::vector<rocksdb::ColumnFamilyHandle*> opened;
    rocksdb::DB* db = nullptr;
    const rocksdb::Status status =
        access == Access::kWrite
            ? rocksdb::DB::Open(options.database(), path, families, &opened, &db)
            : rocksdb::DB::OpenForReadOnly(options.database(), path, families, &opened, &db);
    rocks.reset(db);
    for (auto* handle : opened) handles.emplace_back(handle);
    return status;
  }

  // RocksDB adds the spaces one by one, so a kill must not leave the store half made in its place.
  void Create() {
    const fs::path draft = folder / "rocksdb.new";
    fs::remove_all(draft);
    fs::create_directory(draft);
    Check(Open(Access::kWrite, draft));
    handles.clear();
    rocks.reset();
    fs::rename(draft, StateFolder::StoreFolder(folder));
    Sync(folder);
  }

  void Check(const rocksdb::Status& status) const {
    if (status.ok()) return;
    if (status.IsCorruption() || status.IsPathNotFound() || status.IsInvalidArgument()) {
      throw Failure(
          "The state in {} is damaged ({}). Move the folder aside, then restore a snapshot or, for "
          "a job that publishes to Kafka, start again and let it rebuild from the journal.",
          folder.string(), status.ToString());
    }
    throw Failure(
        "Cannot use the state in {} ({}). Its last checkpoint is unharmed: {} and start again.",
        folder.string(), status.ToString(), status.IsNoSpace() ? "free some disk" : "mend that");
  }

  rocksdb::ColumnFamilyHandle* Handle(Space space) const {
    return handles[static_cast<size_t>(space)].get();
  }

  rocksdb::ReadOptions Reading() const {
    rocksdb::ReadOptions reading;
    reading.snapshot = view ? view->snapshot() : nullptr;
    return reading;
  }

  uint64_t Property(Space space, const std::string& name) const {
    std::string value;
    return rocks->GetProperty(Handle(space), name, &value) ? std::stoull(value) : 0;
  }

  // RocksDB slows ordinary writes when compaction falls behind, but never ingestion.
  void AwaitCompaction(Space space) const {
    constexpr uint64_t kMaxUnmergedFiles = 40;
    using Properties = rocksdb::DB::Properties;
    // Every space's failures are counted under the default one.
    while (Property(space, Properties::kNumFilesAtLevelPrefix + "0") > kMaxUnmergedFiles &&
           Property(Space::kProgress, Properties::kBackgroundErrors) == 0) {
      std::this_thread::sleep_for(10ms);
    }
  }

  fs::path Staging() const { return StateFolder::ScratchFolder(folder); }

  fs::path folder;
  StoreOptions options;
  std::unique_ptr<rocksdb::DB> rocks;
  std::vector<std::unique_ptr<rocksdb::ColumnFamilyHandle>> handles;
  std::unique_ptr<rocksdb::ManagedSnapshot> view;
  std::atomic<uint64_t> files_written = 0;
};

Store::Store(const fs::path& state_folder, Access access, size_t cache_bytes)
    : db_(std::make_unique<Database>(state_folder, cache_bytes)) {
  if (access == Access::kWrite) {
    if (!fs::exists(StateFolder::StoreFolder(state_folder))) db_->Create();
    db_->Check(db_->Open(access));
    fs::remove_all(db_->Staging());
    fs::create_directory(db_->Staging());
    return;
  }
  // A read-only instance opens every file of one version and keeps it open, or else fails, as when
  // a writer's compaction has just deleted one. (A secondary would fall back to older versions,
  // for each space by itself.)
  StateFolder::CheckReadable(state_folder);
  rocksdb::Status status = db_->Open(access);
  for (int retries = 5; !status.ok() && retries > 0; --retries) {
    std::this_thread::sleep_for(20ms);
    status = db_->Open(access);
  }
  db_->Check(status);
}

Store::~Store() = default;

void Store::Read(Space space, std::span<const std::string_view> keys,
                 absl::FunctionRef<void(size_t, std::string_view)> found, View view) const {
  const rocksdb::ReadOptions reading =
      view == View::kFrozen ? db_->Reading() : rocksdb::ReadOptions();
  // Values pin their blocks in the cache, so take them a few at a time.
  constexpr size_t kStep = 64;
  std::array<rocksdb::Slice, kStep> slices;
  std::array<rocksdb::PinnableSlice, kStep> values;
  std::array<rocksdb::Status, kStep> statuses;
  for (size_t first = 0; first < keys.size(); first += kStep) {
    const size_t count = std::min(kStep, keys.size() - first);
    std::copy_n(&keys[first], count, slices.begin());
    db_->rocks->MultiGet(reading, db_->Handle(space), count, slices.data(), values.data(),
                         statuses.data(), /*sorted_input=*/true);
    for (size_t i = 0; i < count; ++i) {
      if (statuses[i].IsNotFound()) continue;
      db_->Check(statuses[i]);
      found(first + i, values[i].ToStringView());
      values[i].Reset();
    }
  }
}

Store::File Store::WriteFile(Space space, std::span<PendingRun> runs) {
  File file{space, db_->Staging() / fmt::format("{}.sst", db_->files_written++)};
  const rocksdb::Options options(db_->options.database(), db_->options.For(space));
  rocksdb::EnvOptions writing;
  writing.bytes_per_sync = 2 << 20;  // The disk works as the file grows, so its sync is short.
  rocksdb::SstFileWriter writer(writing, options, db_->Handle(space),
                                /*invalidate_page_cache=*/false);
  db_->Check(writer.Open(file.path));
  for (PendingRun& run : runs) {
    run.take().ForEachInKeyOrder([&](const Write& write) {
      if (write.kind == Write::kMerge) return db_->Check(writer.Merge(write.key, write.value));
      db_->Check(write.value.empty() ? writer.Delete(write.key)
                                     : writer.Put(write.key, write.value));
    });
  }
  db_->Check(writer.Finish());
  return file;
}

void Store::Install(std::span<const File> files) {
  std::vector<rocksdb::IngestExternalFileArg> spaces;
  for (size_t i = 0; i < kSpaceNames.size(); ++i) {
    const auto space = static_cast<Space>(i);
    rocksdb::IngestExternalFileArg ingest;
    ingest.column_family = db_->Handle(space);
    ingest.options.move_files = true;
    ingest.options.write_global_seqno = false;  // Snapshots rely on files never changing.
    for (const File& file : files) {
      if (file.space == space) ingest.external_files.push_back(file.path);
    }
    if (ingest.external_files.empty()) continue;
    db_->AwaitCompaction(space);
    spaces.push_back(std::move(ingest));
  }
  db_->Check(db_->rocks->IngestExternalFiles(spaces));
}

void Store::FreezeView() {
  // Files that go into an empty store leave its sequence number at 0, and under a snapshot of that
  // number RocksDB 7.8's compactions drop their keys. Any write moves it on.
  if (db_->rocks->GetLatestSequenceNumber() == 0) {
    db_->Check(db_->rocks->Delete(Unlogged(), db_->Handle(Space::kProgress), ""));
  }
  db_->view = std::make_unique<rocksdb::ManagedSnapshot>(db_->rocks.get());
}

void Store::ThawView() { db_->view.reset(); }

// Dropping the column family would be quicker, but a kill could then leave the store without it.
void Store::Clear(Space space) {
  rocksdb::ColumnFamilyHandle* family = db_->Handle(space);
  db_->Check(rocksdb::DeleteFilesInRange(db_->rocks.get(), family, nullptr, nullptr));
  const std::string past_every_key(2 * Id::kMaxEncodedBytes, '\xff');
  db_->Check(db_->rocks->DeleteRange(Unlogged(), family, "", past_every_key));
  db_->Check(db_->rocks->Flush({}, family));
  rocksdb::CompactRangeOptions everything;
  everything.bottommost_level_compaction = rocksdb::BottommostLevelCompaction::kForce;
  db_->Check(db_->rocks->CompactRange(everything, family, nullptr, nullptr));
}

void Store::DropBefore(Day day) {
  db_->options.SetFirstKeptDay(day);
  const Key end = Key().Add(day);
  const rocksdb::Slice end_slice = end.view();
  db_->Check(rocksdb::DeleteFilesInRange(db_->rocks.get(), db_->Handle(Space::kPostings), nullptr,
                                         &end_slice, /*include_end=*/false));
}

void Store::PurgeTradeIds(HashRange range) {
  const Key first = Key().AddHash(range.first);
  const Key last = Key().AddHash(range.last).AddSlice(UINT8_MAX);
  const rocksdb::Slice begin = first.view();
  const rocksdb::Slice end = last.view();
  rocksdb::CompactRangeOptions every_level;
  every_level.bottommost_level_compaction = rocksdb::BottommostLevelCompaction::kForceOptimized;
  every_level.exclusive_manual_compaction = false;
  db_->Check(db_->rocks->CompactRange(every_level, db_->Handle(Space::kTradeIds), &begin, &end));
}

bool Store::Empty(Space space) const { return DiskBytes(space) == 0; }

uint64_t Store::DiskBytes(Space space) const {
  return db_->Property(space, rocksdb::DB::Properties::kLiveSstFilesSize);
}

std::vector<std::string> Store::LiveFiles() const {
  std::vector<rocksdb::LiveFileMetaData> files;
  db_->rocks->GetLiveFilesMetaData(&files);
  std::vector<std::string> names;
  names.reserve(files.size());
  for (const auto& file : files) names.push_back(file.relative_filename);
  return names;
}

void Store::VerifyChecksums() const { db_->Check(db_->rocks->VerifyChecksum()); }

Store::Cursor::Cursor(const Store& store, Space space) : store_(store) {
  rocksdb::ReadOptions reading = store.db_->Reading();
  reading.fill_cache = space == Space::kPostings;  // Only sweeps come back to what they read.
  // While it looks for range deletions, RocksDB 7.8 takes a damaged first block of a file for the
  // end of its level, and reports nothing. Clear() leaves no range deletion behind.
  reading.ignore_range_deletions = true;
  iterator_.reset(store.db_->rocks->NewIterator(reading, store.db_->Handle(space)));
}

Store::Cursor::~Cursor() = default;

bool Store::Cursor::Seek(std::string_view key) {
  iterator_->Seek(key);
  return Valid();
}

bool Store::Cursor::Next() {
  iterator_->Next();
  return Valid();
}

bool Store::Cursor::Valid() const {
  if (iterator_->Valid()) return true;
  store_.db_->Check(iterator_->status());
  return false;
}

std::string_view Store::Cursor::key() const { return iterator_->key().ToStringView(); }
std::string_view Store::Cursor::value() const { return iterator_->value().ToStringView(); }

}  // namespace tiermix
