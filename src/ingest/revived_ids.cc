#include "ingest/revived_ids.h"

#include <cstdint>
#include <cstring>

#include "ingest/bookmark_keys.h"
#include "ingest/fingerprint.h"

namespace tiermix::ingest {
namespace {

constexpr size_t kPageBytes = 256 << 10;  // A bookmark has to fit in a message of the journal.

uint64_t Hash(const Id& id) { return HashRecord(id.encoding()); }

std::string PageKey(size_t page) { return fmt::format("{}{}", kRevivedKeys, page); }

}  // namespace

RevivedIds::RevivedIds(const Bookmarks& stored) {
  ForEachBookmark(stored, kRevivedKeys, [&](const std::string& /*key*/, const std::string& page) {
    ++pages_;
    uint64_t hash = 0;
    for (size_t at = 0; at + sizeof(hash) <= page.size(); at += sizeof(hash)) {
      std::memcpy(&hash, &page[at], sizeof(hash));
      hashes_.Insert(hash);
    }
  });
}

void RevivedIds::Add(const TradeVersion& version) {
  Add(version.id);
  if (!version.former_id.null()) Add(version.former_id);
}

void RevivedIds::Add(const Id& id) {
  const uint64_t hash = Hash(id);
  if (hashes_.Has(hash)) return;
  hashes_.Insert(hash);
  unstored_.resize(unstored_.size() + sizeof(hash));
  std::memcpy(&unstored_[unstored_.size() - sizeof(hash)], &hash, sizeof(hash));
}

bool RevivedIds::Has(const TradeVersion& version) const {
  return !empty() && (hashes_.Has(Hash(version.id)) ||
                      (!version.former_id.null() && hashes_.Has(Hash(version.former_id))));
}

void RevivedIds::TakeBookmarks(Bookmarks& changes, bool all_read) {
  for (size_t at = 0; !all_read && at < unstored_.size(); at += kPageBytes) {
    changes[PageKey(pages_++)] = unstored_.substr(at, kPageBytes);
  }
  unstored_.clear();
  while (all_read && pages_ > 0) changes[PageKey(--pages_)] = "";
}

}  // namespace tiermix::ingest
