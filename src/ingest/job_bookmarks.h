#pragma once

#include <cstddef>
#include <vector>

#include "model/batch.h"
#include "model/share.h"
#include "tiermix/cluster.pb.h"

// What a task's bookmarks say, for those who do not read its sources.
namespace tiermix {

std::vector<TopicOffset> StoredOffsets(const Bookmarks& bookmarks);
// How many trade files the ledger knows.
size_t LedgerFileCount(const Bookmarks& bookmarks);
// In the job as a whole.
bool HoldsTradesFromFiles(const Bookmarks& bookmarks);

proto::Lead StoredLead(const Bookmarks& bookmarks);
void StoreLead(const proto::Lead& lead, Bookmarks& changes);

// The bookmarks that a task starts with after a re-split. `all` are those of all the tasks before.
Bookmarks BookmarksFor(Share share, const Bookmarks& all);

}  // namespace tiermix
