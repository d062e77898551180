#pragma once

#include <string>
#include <string_view>

#include "base/errors.h"
#include "model/batch.h"

// tiermix/bookmarks.proto says what each key holds.
namespace tiermix::ingest {

inline constexpr std::string_view kTopicKeys = "topic/";
inline constexpr std::string_view kTableKeys = "tables/";
inline constexpr std::string_view kFileKeys = "file/";
inline constexpr std::string_view kFateKeys = "fates/";
inline constexpr std::string_view kRowKeys = "rows/";
inline constexpr std::string_view kSellerFileKeys = "seller-file/";
inline constexpr std::string_view kFromKey = "from";
inline constexpr std::string_view kLeadKey = "lead";

// Calls `visit(key, value)` for the keys that start with `prefix`.
template <typename Visit>
void ForEachBookmark(const Bookmarks& bookmarks, std::string_view prefix, Visit visit) {
  for (auto it = bookmarks.lower_bound(std::string(prefix));
       it != bookmarks.end() && it->first.starts_with(prefix); ++it) {
    visit(it->first, it->second);
  }
}

[[noreturn]] inline void FailForDamagedBookmark(std::string_view key) {
  throw Failure("The state's bookmark {} is damaged. Restore a snapshot.", key);
}

template <typename Message>
Message ParseBookmark(std::string_view key, const std::string& value) {
  Message message;
  if (!message.ParseFromString(value)) FailForDamagedBookmark(key);
  return message;
}

}  // namespace tiermix::ingest
