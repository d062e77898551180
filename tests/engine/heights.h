#pragma once

#include <gtest/gtest.h>

#include <map>
#include <string>
#include <utility>

#include "support/naive_model.h"

namespace tiermix::testing {

// In a rising market counts are positive, levels only go up and nothing expires, so a row that goes
// back shows as a lower one.
class Heights {
 public:
  void ExpectNoneFalls(const RowBlock& rows) {
    rows.ForEach([&](const Row& row) {
      Height now;
      for (const auto& [bucket, cell] : Unpack(row.totals)) {
        now.count += cell.count;
        now.weight += cell.count * static_cast<int>(bucket);
      }
      const Height before = std::exchange(heights_[row.buyer.ToString()], now);
      EXPECT_TRUE(now.count >= before.count && now.weight >= before.weight)
          << "the row of " << row.buyer.ToString() << " went back";
    });
  }

 private:
  struct Height {
    int64_t count = 0;
    int64_t weight = 0;
  };

  std::map<std::string, Height> heights_;
};

}  // namespace tiermix::testing
