#include "state/store.h"

#include <gtest/gtest.h>

#include <string>
#include <utility>

#include "base/temp_folder.h"
#include "support/fast_folder.h"

namespace tiermix {
namespace {

TEST(StoreTest, ACompactionUnderTheFirstFrozenViewKeepsWhatWasInstalledBefore) {
  const TempFolder folder(testing::FastFolderPrefix());
  Store store(folder.path(), Store::Access::kWrite, 1 << 20);
  const std::string_view key = "some key";
  tiermix::Run run;
  run.Add({Write::kPut, key, "a version"});
  PendingRun pending = PendingRun::Of(std::move(run));
  const Store::File file = store.WriteFile(Space::kTradeIds, {&pending, 1});
  store.Install({&file, 1});

  store.FreezeView();
  store.PurgeTradeIds({});
  store.ThawView();

  std::string found;
  store.Read(Space::kTradeIds, {&key, 1}, [&](size_t, std::string_view value) { found = value; });
  EXPECT_EQ(found, "a version");
}

}  // namespace
}  // namespace tiermix
