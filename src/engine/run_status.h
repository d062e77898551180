#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/timings.h"
#include "ingest/input.h"
#include "model/levels.h"
#include "model/sums.h"
#include "operators/task_stats.h"

namespace tiermix {

struct PartitionStatus {
  int64_t lag() const { return end - committed; }

  std::string topic;
  int32_t partition = 0;
  int64_t committed = 0;  // The first offset that is not in the rows.
  int64_t end = 0;
};

// The trades of one kind of sweep, since there were last none left.
struct SweepStatus {
  double progress() const { return static_cast<double>(done) / static_cast<double>(done + left); }

  uint64_t done = 0;
  uint64_t left = 0;
  std::optional<Duration> time_left;
};

// Levels are as the seller's records spell them, and empty for none.
struct SellerStatus {
  struct Sweep {
    std::string from;
    std::string to;
    double progress = 0;
  };

  // What another task has of the same seller.
  void Add(const SellerStatus& more) {
    trades += more.trades;
    hot |= more.hot;
    if (more.sweep && (!sweep || more.sweep->progress < sweep->progress)) sweep = more.sweep;
  }

  std::string id;
  std::string level;
  Bucket bucket{};
  std::optional<Instant> time;
  int64_t trades = 0;
  bool hot = false;
  std::optional<Sweep> sweep;  // While its trades are not all under its level.
};

struct RejectNote {
  static constexpr size_t kMostKept = 10;

  Instant time;
  std::string position;
  std::string reason;
  std::string message;
};

// Which process holds a task.
struct TaskPlace {
  std::string Describe() const { return url.empty() ? host : host + " (" + url + ")"; }

  std::string host;  // Empty while none does.
  std::string url;
  bool here = false;

  // These are known only here.
  std::string_view phase;
  int64_t live_trades = 0;
  uint64_t trades_joined = 0;

  friend bool operator==(const TaskPlace&, const TaskPlace&) = default;
};

// How a run stands, of one task or of all in the process, and at its end how it went. A Duration
// that names a moment is by Clock::Uptime.
struct RunStatus {
  enum class Phase : uint8_t {
    kStarting,
    kConnecting,
    kStandby,  // Another process holds the task.
    kRecovering,
    kLoadingSellers,
    kBacklogged,
    kCaughtUp,
    kAuditing,
    kFinishing,
    kWritingRows,
    kStopping,
  };
  static constexpr std::array<std::string_view, 11> kPhaseNames = {
      "starting",  "connecting", "standby",   "recovering",   "loading_sellers", "backlogged",
      "caught_up", "auditing",   "finishing", "writing_rows", "stopping"};

  int64_t lag() const {
    int64_t records = 0;
    for (const PartitionStatus& partition : partitions) records += partition.lag();
    return records;
  }
  std::optional<double> unrated_share() const {
    if (pay_counts.all <= 0) return std::nullopt;
    return static_cast<double>(pay_counts.unrated) / static_cast<double>(pay_counts.all);
  }

  uint64_t all_rejected() const {
    uint64_t all = 0;
    for (const auto& [reason, records] : rejected) all += records;
    return all;
  }

  Phase phase = Phase::kStarting;
  Duration reported_at{};
  std::string trouble;  // What interrupted the run, until the broker is reached again.
  uint64_t interruptions = 0;
  bool stopped = false;  // By request, before the input ended.

  bool drained = false;           // The sources have ended, and all that was read is committed.
  std::vector<TaskPlace> places;  // By task, for a job with a journal.

  InputStats input;
  std::vector<PartitionStatus> partitions;
  std::optional<Duration> fresh_as_of;  // All that the topics held then is in the committed rows.
  std::map<std::string, uint64_t> rejected;  // By reason.
  std::vector<RejectNote> recent_rejects;    // Newest first.

  TaskStats task;
  PayCounts pay_counts;
  std::vector<SellerStatus> hottest;
  SweepStatus level_sweep;
  SweepStatus expiry_sweep;

  uint64_t rows = 0;  // Committed or written, tombstones included.
  uint64_t transactions = 0;
  std::optional<Duration> committing_since;
  Timings latency;  // From reading a flush's first record to its commit.
  Timings commit_time;

  uint64_t memory_bytes = 0;
  uint64_t disk_bytes = 0;
  std::optional<Instant> checkpoint_time;
  std::optional<Instant> snapshot_time;
  bool snapshot_failing = false;
};

constexpr std::string_view Name(RunStatus::Phase phase) {
  return RunStatus::kPhaseNames[static_cast<size_t>(phase)];
}

}  // namespace tiermix
