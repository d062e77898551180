#pragma once

#include <string>
#include <string_view>

#include "model/batch.h"

// The bookmarks of one kind share the start of their keys.
namespace tiermix {

inline bool AnyBookmark(const Bookmarks& bookmarks, std::string_view prefix) {
  const auto first = bookmarks.lower_bound(std::string(prefix));
  return first != bookmarks.end() && first->first.starts_with(prefix);
}

// Calls `visit(key, value)` for the keys that start with `prefix`.
template <typename Visit>
void ForEachBookmark(const Bookmarks& bookmarks, std::string_view prefix, Visit visit) {
  for (auto it = bookmarks.lower_bound(std::string(prefix));
       it != bookmarks.end() && it->first.starts_with(prefix); ++it) {
    visit(it->first, it->second);
  }
}

}  // namespace tiermix
