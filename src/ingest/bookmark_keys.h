#pragma once

#include <string>
#include <string_view>

#include "base/errors.h"
#include "model/batch.h"
#include "model/bookmarks.h"

// tiermix/bookmarks.proto says what each key holds.
namespace tiermix::ingest {

inline constexpr std::string_view kTopicKeys = "topic/";
inline constexpr std::string_view kTableKeys = "tables/";
inline constexpr std::string_view kTradeTopicKeys = "topic/trades/";
inline constexpr std::string_view kSellerTopicKeys = "topic/sellers/";
inline constexpr std::string_view kParcelKeys = "topic/parcels/";
inline constexpr std::string_view kTradeTableKeys = "tables/trades/";
inline constexpr std::string_view kFileKeys = "file/";
inline constexpr std::string_view kFateKeys = "fates/";
inline constexpr std::string_view kRowKeys = "rows/";
inline constexpr std::string_view kRevivedKeys = "revived/";
inline constexpr std::string_view kSellerFileKeys = "seller-file/";
inline constexpr std::string_view kFromKey = "from";
inline constexpr std::string_view kBackfillKey = "backfill";
inline constexpr std::string_view kLeadKey = "lead";

[[noreturn]] inline void FailForDamagedBookmark(std::string_view key) {
  throw Failure("The state's bookmark {} is damaged. Restore a snapshot.", key);
}

template <typename Message>
Message ParseBookmark(std::string_view key, const std::string& value) {
  Message message;
  if (!message.ParseFromString(value)) FailForDamagedBookmark(key);
  return message;
}

// An empty message if there is no such bookmark.
template <typename Message>
Message StoredBookmark(const Bookmarks& bookmarks, std::string_view key) {
  const auto found = bookmarks.find(std::string(key));
  return found == bookmarks.end() ? Message() : ParseBookmark<Message>(key, found->second);
}

}  // namespace tiermix::ingest
