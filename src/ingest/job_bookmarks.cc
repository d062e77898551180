#include "ingest/job_bookmarks.h"

#include <algorithm>
#include <tuple>

#include "ingest/bookmark_keys.h"
#include "ingest/ledger.h"
#include "tiermix/bookmarks.pb.h"

namespace tiermix {
namespace {

using ingest::ParseBookmark;

bool BelongsTo(Share share, const std::string& key, const std::string& value) {
  const auto partition = [&] {
    return ParseBookmark<proto::TopicPosition>(key, value).partition();
  };
  if (key.starts_with(ingest::kTradeTopicKeys)) return share.Reads(partition());
  if (key.starts_with(ingest::kParcelKeys)) {
    return !share.whole() && std::cmp_equal(partition(), share.task);
  }
  if (key == ingest::kFromKey || key.starts_with(ingest::kTradeTableKeys)) return true;
  return share.leads() && key != ingest::kLeadKey;
}

}  // namespace

std::vector<TopicOffset> StoredOffsets(const Bookmarks& bookmarks) {
  std::vector<TopicOffset> offsets;
  ForEachBookmark(
      bookmarks, ingest::kTopicKeys, [&](const std::string& key, const std::string& value) {
        const auto position = ParseBookmark<proto::TopicPosition>(key, value);
        offsets.push_back({position.topic(), position.partition(), position.next_offset()});
      });
  std::ranges::sort(offsets, {},
                    [](const TopicOffset& at) { return std::tie(at.topic, at.partition); });
  return offsets;
}

size_t LedgerFileCount(const Bookmarks& bookmarks) {
  size_t count = 0;
  ForEachBookmark(bookmarks, ingest::kFileKeys,
                  [&](const std::string&, const std::string&) { ++count; });
  return count;
}

bool HoldsTradesFromFiles(const Bookmarks& bookmarks) {
  return StoredLead(bookmarks).has_trade_files() || ingest::Ledger(bookmarks).has_trades();
}

proto::Lead StoredLead(const Bookmarks& bookmarks) {
  return ingest::StoredBookmark<proto::Lead>(bookmarks, ingest::kLeadKey);
}

void StoreLead(const proto::Lead& lead, Bookmarks& changes) {
  changes[std::string(ingest::kLeadKey)] = lead.SerializeAsString();
}

Bookmarks BookmarksFor(Share share, const Bookmarks& all) {
  Bookmarks own;
  for (const auto& [key, value] : all) {
    if (BelongsTo(share, key, value)) own.emplace(key, value);
  }
  if (!share.leads()) {
    proto::Lead lead;
    lead.set_has_trade_files(HoldsTradesFromFiles(all));
    StoreLead(lead, own);
  }
  return own;
}

}  // namespace tiermix
