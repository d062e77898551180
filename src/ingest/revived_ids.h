#pragma once

#include <cstddef>
#include <string>

#include "ingest/hash_set.h"
#include "model/batch.h"

namespace tiermix::ingest {

// The trade ids that have a record which this run applies, and an earlier one rejected or left out.
// Their later versions must be applied again, so a run that is cut short leaves them to the next.
class RevivedIds {
 public:
  explicit RevivedIds(const Bookmarks& stored);

  void Add(const TradeVersion& version);
  bool Has(const TradeVersion& version) const;
  bool empty() const { return hashes_.empty(); }

  // Once all the files are read, the changes delete what was stored.
  void TakeBookmarks(Bookmarks& changes, bool all_read);

 private:
  void Add(const Id& id);

  HashSet hashes_;
  std::string unstored_;
  size_t pages_ = 0;
};

}  // namespace tiermix::ingest
