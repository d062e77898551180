#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>

#include "base/clock.h"

namespace tiermix {

// Sizes flushes by how long the last ones took, so that a slow broker slows sweeps and then input,
// rather than stretching a transaction past its timeout.
class Pacer {
 public:
  explicit Pacer(Duration flush_interval) : interval_(flush_interval) {}

  // The rows that sweeps may add to a flush while fresh trades wait for it.
  size_t sweep_rows() const { return std::min(sweep_rows_, transaction_rows_); }
  // The rows in any flush, as far as time goes.
  size_t transaction_rows() const { return transaction_rows_; }

  void Observe(size_t rows, size_t swept_rows, Duration took) {
    took = std::max(took, Duration(1));
    if (rows >= kEnoughToJudge) {
      transaction_rows_ = std::max(Scale(rows, kLongestCommit, took), kEnoughToJudge);
    }
    if (swept_rows == 0) {
      calm_commit_ = std::min(took, interval_);
    } else if (swept_rows >= sweep_rows_ / 2 && swept_rows <= 2 * sweep_rows_ + kEnoughToJudge) {
      const size_t fitting = Scale(sweep_rows_, calm_commit_ + interval_ / 2, took);
      // A quarter of the way there, as one commit's time is noisy.
      sweep_rows_ = (3 * sweep_rows_ + std::min(fitting, 3 * sweep_rows_)) / 4;
      sweep_rows_ = std::max(sweep_rows_, kFewestSweepRows);
    }
  }

 private:
  static constexpr Duration kLongestCommit = std::chrono::seconds(5);
  static constexpr size_t kEnoughToJudge = 10'000;
  static constexpr size_t kFewestSweepRows = 2'000;

  static size_t Scale(size_t rows, Duration wanted, Duration took) {
    return rows * static_cast<size_t>(wanted.count()) / static_cast<size_t>(took.count());
  }

  Duration interval_;
  size_t transaction_rows_ = SIZE_MAX;
  size_t sweep_rows_ = 12'000;
  Duration calm_commit_{};
};

// Sizes a sweep's steps while fresh trades may be waiting. The cost of a trade varies thirtyfold
// with whether its postings are in memory, in the page cache or on disk, so steps start small.
class StepSizer {
 public:
  explicit StepSizer(size_t most) : most_(most) {}

  size_t trades() const { return std::min(trades_, most_); }

  void Observe(Duration took) {
    constexpr Duration kAim = std::chrono::milliseconds(8);
    const auto fitting = static_cast<size_t>(kAim * trades() / std::max(took, Duration(1)));
    trades_ = std::clamp(fitting, kFewest, std::max(trades() * 3 / 2, kFewest));
  }
  void Reset() { trades_ = kFewest; }

 private:
  static constexpr size_t kFewest = 128;

  size_t most_;
  size_t trades_ = kFewest;
};

}  // namespace tiermix
