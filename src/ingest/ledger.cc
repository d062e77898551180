#include "ingest/ledger.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <charconv>
#include <map>
#include <set>

#include "ingest/bookmark_keys.h"
#include "ingest/fingerprint.h"
#include "ingest/overlap.h"
#include "ingest/record_pages.h"
#include "tiermix/bookmarks.pb.h"

namespace tiermix::ingest {
namespace {

using FileNumber = uint64_t;
using Version = proto::LedgerFile::Version;

// About 30 bytes each. Past this, a file's oldest lengths are forgotten, and refused as edited.
constexpr int kMaxVersions = 4096;

// The longest version in the ledger that a file starts with.
struct Match {
  FileNumber file = 0;
  uint64_t digest = 0;
  uint64_t records = 0;
  bool completed = false;  // Its last record was unfinished, and is longer now.
};

Sample SampleOf(const proto::LedgerFile& file) {
  return Sample(std::vector(file.sample().begin(), file.sample().end()));
}

[[noreturn]] void FailAsEdited(const std::string& name, std::string_view likeness,
                               const proto::LedgerFile& known) {
  throw UsageError(
      "{} looks like an edited copy of the {} that this state has counted: it {}, but differs "
      "elsewhere, so its trades could count twice. Put only the new or mended rows in a file of "
      "another name (to take back a trade that has no id, give it again with its count and amount "
      "negative), or start a new --state.",
      name, known.name(), likeness);
}

}  // namespace

class Ledger::Impl {
 public:
  Impl(const Bookmarks& stored, bool has_ids)
      : fates_(kFateKeys, stored), rows_(kRowKeys, stored), has_ids_(has_ids) {
    ForEachBookmark(stored, kFileKeys, [&](const std::string& key, const std::string& value) {
      FileNumber number = 0;
      std::from_chars(key.data() + kFileKeys.size(), key.data() + key.size(), number);
      files_[number] = ParseBookmark<proto::LedgerFile>(key, value);
      if (files_[number].versions().empty()) FailForDamagedBookmark(key);
    });
    for (const auto& [number, file] : files_) {
      for (const Version& version : file.versions()) Index(number, version);
      samples_.Set(number, SampleOf(file));
    }
  }

  bool has_trades() const {
    return std::ranges::any_of(files_, [](const auto& file) { return file.second.counted() > 0; });
  }

  bool empty() const { return files_.empty(); }

  std::optional<uint64_t> Begin(const RecordFile& file) {
    reading_ = {.name = file.name(), .number = files_.empty() ? 0 : files_.rbegin()->first + 1};
    samples_.Forget();
    if (files_.empty()) return std::nullopt;
    reading_.piped = file.spooled();
    Fingerprint whole;
    const std::optional<Match> match = Survey(file, whole);
    if (!match) {
      RefuseIfEdited(whole);
      JudgeOverlap(whole.records());
      return std::nullopt;
    }

    const proto::LedgerFile& known = files_.at(match->file);
    const Version& latest = *known.versions().rbegin();
    const bool is_latest = latest.digest() == match->digest;
    const bool same = whole.digest() == match->digest;
    if (match->completed) {
      if (!is_latest || fates_.Get(match->file, match->records - 1) == Fate::kCounted) {
        FailAsEdited(file.name(), "goes on with the line that was its last", known);
      }
    } else if (same && !(is_latest && latest.partial()) && AllCounted(match->file)) {
      spdlog::info("{}: skipped, since its {} records were counted before, as {}", file.name(),
                   whole.records(), known.name());
      return whole.records();
    }

    // A file that grew one way, and now another, goes on as a file of its own.
    if (is_latest || same) {
      reading_.number = match->file;
    } else if (!AllCounted(match->file)) {
      FailAsEdited(file.name(), "starts with the same records", known);
    }
    if (!same) RefuseIfEdited(whole);
    JudgeOverlap(whole.records() - (is_latest ? 0 : match->records));
    if (reading_.number == match->file) reading_.sample = SampleOf(known);
    reading_.known_records = match->records;
    reading_.known_as = known.name();
    return std::nullopt;
  }

  bool Note(std::span<Sighting> records, std::optional<uint32_t> unfinished_bytes) {
    if (records.empty()) return false;
    Fingerprint& print = reading_.print;
    const bool any_known = print.records() < reading_.known_records;
    uint64_t counted = 0;
    for (Sighting& record : records) {
      const uint64_t index = print.records();
      print.Add(record.hash);
      Fate stored = Fate::kCounted;
      if (index < reading_.known_records) {
        record.earlier = stored = fates_.Get(reading_.number, index);
        if (stored == Fate::kCounted) {
          ++reading_.counted_before;
          continue;
        }
      }
      if (record.fate != stored) fates_.Set(reading_.number, index, record.fate);
      if (record.rows != 0 && record.rows != rows_.Get(reading_.number, index)) {
        rows_.Set(reading_.number, index, record.rows);
        record.other_rows = true;
        ++reading_.counted_now;
      }
      if (record.fate != Fate::kCounted) continue;
      ++counted;
      reading_.sample.Add(record.hash);
    }
    reading_.counted_now += counted;
    Extend(counted, unfinished_bytes);
    return any_known;
  }

  void End() {
    if (reading_.print.records() == 0) return;
    proto::LedgerFile& file = files_.at(reading_.number);
    samples_.Set(reading_.number, SampleOf(file));
    Version& latest = *file.mutable_versions()->rbegin();
    if (reading_.known_records > 0) {
      spdlog::info("{}: {} records were counted before, as {}; {} more are counted now",
                   reading_.name, reading_.counted_before, reading_.known_as, reading_.counted_now);
    } else if (!has_ids_ && !reading_.piped && names_.contains(reading_.name)) {
      spdlog::warn(
          "{} differs from the file counted under that name before, and counts as a new one. Any "
          "trade that is in both now counts twice.",
          reading_.name);
    }
    if (latest.partial() && latest.digest() == reading_.print.digest()) {
      latest.set_partial(false);
      changed_.insert(reading_.number);
      Index(reading_.number, latest);
    }
  }

  void TakeBookmarks(Bookmarks& changes) {
    for (const FileNumber number : std::exchange(changed_, {})) {
      changes[fmt::format("{}{}", kFileKeys, number)] = files_.at(number).SerializeAsString();
    }
    fates_.TakeBookmarks(changes);
    rows_.TakeBookmarks(changes);
  }

 private:
  struct Reading {
    std::string name;
    FileNumber number = 0;
    bool piped = false;  // So its name says nothing of its records.
    uint64_t known_records = 0;
    std::string known_as;
    Fingerprint print;
    Sample sample;
    uint64_t counted_before = 0;
    uint64_t counted_now = 0;
  };

  bool AllCounted(FileNumber number) { return fates_.AllZero(number); }

  void Index(FileNumber number, const Version& version) {
    const proto::LedgerFile& file = files_.at(number);
    versions_.emplace(version.digest(), number);
    std::set<uint32_t>& unfinished = stops_[version.records()];
    if (version.has_unfinished_bytes()) unfinished.insert(version.unfinished_bytes());
    names_.insert(file.name());
    namesakes_.emplace(std::pair(file.name(), file.first_digest()), number);
    if (file.has_head_digest()) heads_.emplace(file.head_digest(), number);
    if (version.has_tail_digest()) tails_.emplace(version.tail_digest(), number);
  }

  // Reads the whole file, looking it up wherever a known version ends. `samples_` is left having
  // met the records past the match.
  std::optional<Match> Survey(const RecordFile& file, Fingerprint& print) {
    std::optional<Match> match;
    const auto look_up = [&](uint64_t hash, bool completed) {
      const auto found = versions_.find(print.DigestWith(hash));
      if (found == versions_.end()) return;
      match = {found->second, found->first, print.records() + 1, completed};
      samples_.Forget();
    };
    auto stop = stops_.begin();
    file.Scan([&](std::string_view record) {
      const uint64_t hash = HashRecord(record);
      samples_.Meet(hash);
      if (stop != stops_.end() && stop->first == print.records() + 1) {
        for (const uint32_t bytes : stop++->second) {
          if (bytes < record.size()) look_up(HashRecord(record.substr(0, bytes)), true);
        }
        look_up(hash, false);
      }
      print.Add(hash);
    });
    return match;
  }

  void RefuseIfEdited(const Fingerprint& print) const {
    const auto check = [&](const auto& index, std::optional<uint64_t> digest,
                           std::string_view end) {
      const auto found = digest ? index.find(*digest) : index.end();
      if (found == index.end() || found->second == reading_.number) return;
      const proto::LedgerFile& known = files_.at(found->second);
      if (known.counted() == 0) return;
      FailAsEdited(reading_.name,
                   fmt::format("has the same {} {} records", end, Fingerprint::kEndRecords), known);
    };
    check(heads_, print.head(), "first");
    check(tails_, print.tail(), "last");
    if (has_ids_) return;

    // All that a short file has to show that it was mended in place.
    const auto namesake = namesakes_.find(std::pair(reading_.name, print.first()));
    if (namesake != namesakes_.end() && !files_.contains(reading_.number) &&
        files_.at(namesake->second).counted() > 0) {
      FailAsEdited(reading_.name, "has the same name and first record",
                   files_.at(namesake->second));
    }
  }

  // Catches the copies that the ends do not show: those of short files, and those sorted anew. Two
  // files may have a trade alike by chance, but hardly most of their trades.
  void JudgeOverlap(uint64_t records) const {
    if (has_ids_) return;
    for (const auto& [number, sampled] : samples_.Shared()) {
      if (number == reading_.number) continue;
      const proto::LedgerFile& known = files_.at(number);
      const bool exact = std::cmp_less(known.sample_size(), Sample::kRecords);
      const uint64_t shared = exact ? sampled : sampled * known.counted() / Sample::kRecords;
      if (sampled > 1 && 2 * shared > std::min(records, known.counted())) {
        FailAsEdited(reading_.name,
                     fmt::format("has {}{} of its records", exact ? "" : "about ",
                                 std::min(shared, records)),
                     known);
      }
      spdlog::warn("{} has records that {} has too. They count again, as trades of their own.",
                   reading_.name, known.name());
    }
  }

  // Brings the file's entry up to the records noted, since a checkpoint may follow any batch.
  void Extend(uint64_t counted, std::optional<uint32_t> unfinished_bytes) {
    const Fingerprint& print = reading_.print;
    const bool is_new = !files_.contains(reading_.number);
    if (is_new && print.records() < reading_.known_records) return;
    proto::LedgerFile& file = files_[reading_.number];
    file.set_counted(file.counted() + counted + (is_new ? reading_.counted_before : 0));
    const std::span sample = reading_.sample.hashes();
    file.mutable_sample()->Assign(sample.begin(), sample.end());
    changed_.insert(reading_.number);

    auto& versions = *file.mutable_versions();
    if (!is_new && (print.records() < versions.rbegin()->records() ||
                    print.digest() == versions.rbegin()->digest())) {
      return;
    }
    if (!is_new && versions.rbegin()->partial()) {
      versions_.erase(versions.rbegin()->digest());
      versions.RemoveLast();
    }
    if (versions.size() == kMaxVersions) versions.erase(versions.begin());
    file.set_name(reading_.name);
    file.set_first_digest(print.first());
    if (print.head()) file.set_head_digest(*print.head());
    Version& version = *versions.Add();
    version.set_records(print.records());
    version.set_digest(print.digest());
    if (const std::optional<uint64_t> tail = print.tail()) version.set_tail_digest(*tail);
    if (unfinished_bytes) version.set_unfinished_bytes(*unfinished_bytes);
    version.set_partial(true);
  }

  std::map<FileNumber, proto::LedgerFile> files_;
  std::set<FileNumber> changed_;
  RecordPages<Fate> fates_;
  RecordPages<uint32_t> rows_;  // See Sighting::rows.
  SampleIndex samples_;
  bool has_ids_;
  Reading reading_;

  // By digest.
  absl::flat_hash_map<uint64_t, FileNumber> versions_;
  absl::flat_hash_map<uint64_t, FileNumber> heads_;
  absl::flat_hash_map<uint64_t, FileNumber> tails_;
  absl::flat_hash_set<std::string> names_;
  absl::flat_hash_map<std::pair<std::string, uint64_t>, FileNumber> namesakes_;  // With the first.
  // The record counts at which versions end, each with the sizes of its unfinished last records.
  std::map<uint64_t, std::set<uint32_t>> stops_;
};

Ledger::Ledger(const Bookmarks& stored, bool has_ids)
    : impl_(std::make_unique<Impl>(stored, has_ids)) {}
Ledger::~Ledger() = default;
bool Ledger::has_trades() const { return impl_->has_trades(); }
bool Ledger::empty() const { return impl_->empty(); }
std::optional<uint64_t> Ledger::Begin(const RecordFile& file) { return impl_->Begin(file); }
bool Ledger::Note(std::span<Sighting> records, std::optional<uint32_t> unfinished_bytes) {
  return impl_->Note(records, unfinished_bytes);
}
void Ledger::End() { impl_->End(); }
void Ledger::TakeBookmarks(Bookmarks& changes) { impl_->TakeBookmarks(changes); }

}  // namespace tiermix::ingest
