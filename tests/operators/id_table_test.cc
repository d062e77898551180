#include "state/id_table.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <vector>

namespace tiermix {
namespace {

struct Entry {
  Id id;
};

std::vector<Id> IdsOfFirstShardInHashOrder(size_t count) {
  std::vector<Id> ids;
  for (uint64_t number = 0; ids.size() < count; ++number) {
    if (const Id id = Id::FromNumber(number); ShardOf(id.hash()) == 0) ids.push_back(id);
  }
  std::sort(ids.begin(), ids.end());
  return ids;
}

TEST(IdTableTest, IdsInHashOrderGetAnIndexForTheWholeShardEarlyAndNoLarger) {
  constexpr size_t kIds = 20'000;
  constexpr size_t kSlotBytes = 8;
  const std::vector<Id> ids = IdsOfFirstShardInHashOrder(kIds);
  IdTable<Entry> table;
  const auto slots = [&] { return (table.bytes() - table.size() * sizeof(Entry)) / kSlotBytes; };

  for (size_t i = 0; i < kIds / 10; ++i) table.FindOrAdd(ids[i]);
  EXPECT_GE(slots(), kIds * 3 / 4);
  for (const Id& id : ids) EXPECT_EQ(table.FindOrAdd(id).id, id);
  EXPECT_EQ(table.size(), kIds);
  EXPECT_LE(slots(), 4 * kIds);

  std::vector<Id> visited;
  table.ForEachIn({ids[5000].hash(), ids[5999].hash()},
                  [&](const Entry& entry) { visited.push_back(entry.id); });
  std::sort(visited.begin(), visited.end());
  EXPECT_EQ(visited, std::vector(ids.begin() + 5000, ids.begin() + 6000));
}

}  // namespace
}  // namespace tiermix
