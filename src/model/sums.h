#pragma once

#include <cstdint>

#include "base/varint.h"

namespace tiermix {

// An exact decimal, in units of 10^-trades.amount_scale.
struct Amount {
  Int128 units = 0;

  friend bool operator==(Amount, Amount) = default;
};

// One trade's count and amount are bounded so that billions of the largest fit in a sum.
inline constexpr int64_t kMaxTradeCount = 1'000'000'000;
inline constexpr int kMaxAmountDigits = 28;  // Of Amount::units.
inline constexpr int kMaxAmountScale = 18;

// What trades add up to.
struct Sums {
  int64_t count = 0;
  Amount amount;

  bool zero() const { return count == 0 && amount.units == 0; }
  Sums operator-() const { return {-count, {-amount.units}}; }
  Sums& operator+=(const Sums& other) {
    count += other.count;
    amount.units += other.amount.units;
    return *this;
  }
  friend bool operator==(const Sums&, const Sums&) = default;
};

// The sum of pay_cnt over some buyers.
struct PayCounts {
  int64_t all = 0;
  int64_t unrated = 0;
};

}  // namespace tiermix
