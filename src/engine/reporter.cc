#include "engine/reporter.h"

#include <spdlog/spdlog.h>

namespace tiermix {

using namespace std::chrono_literals;

std::string DescribeWindow(const JobOptions& options, const TaskStats& stats) {
  if (options.ingest.timeless_trades()) return "none: the trades are already summed over it";
  const char* source = options.ingest.as_of                  ? "--as-of"
                       : options.clock == WindowClock::kWall ? "the machine's date"
                                                             : "the newest trade";
  const TableShape& shape = options.shape;
  const std::string dates =
      stats.today ? fmt::format(", {} to {}", ToString(stats.first_day), ToString(*stats.today))
                  : "";
  return fmt::format("{} day{}{} in {}, {} by {}", shape.window_days,
                     shape.window_days == 1 ? "" : "s", dates, shape.timezone,
                     stats.today ? "set" : "to be set", source);
}

std::string DescribeUnlisted(const TaskStats& stats) {
  constexpr size_t kMostNamed = 10;
  std::string names;
  size_t named = 0;
  for (const auto& [label, records] : stats.unlisted_levels) {
    if (named++ == kMostNamed) break;
    names += fmt::format("{}{:?} ({})", names.empty() ? "" : ", ", label, records);
  }
  if (named > kMostNamed)
    names += fmt::format(" and {} more", stats.unlisted_levels.size() - kMostNamed);
  return fmt::format(
      "Seller records have levels that are not listed, so their trades are unrated: {}. Add them "
      "to sellers.levels if they should count.",
      names);
}

void Reporter::NoteRejected(const Rejected& letter) {
  const bool first_of_kind = ++status_.rejected[letter.reason] == 1;
  // A flood is sampled: a few between one report and the next.
  constexpr size_t kMostRecent = RejectNote::kMostKept;
  constexpr size_t kMostBytes = 1000;
  if (first_of_kind || ++rejected_since_report_ <= kMostRecent) {
    std::vector<RejectNote>& recent = status_.recent_rejects;
    recent.insert(recent.begin(), {clock_.Now(), letter.position, letter.reason,
                                   letter.message.substr(0, kMostBytes)});
    recent.resize(std::min(recent.size(), kMostRecent));
  }
  if (!first_of_kind && clock_.Uptime() < next_rejected_line_) return;
  next_rejected_line_ = clock_.Uptime() + 10s;
  spdlog::warn("Rejected {}: {}", letter.position, letter.message);
}

void Reporter::Enter(RunStatus::Phase phase) {
  status_.phase = phase;
  if (phase != RunStatus::Phase::kConnecting) status_.trouble.clear();
  // How the other process is doing is not known here.
  if (phase == RunStatus::Phase::kStandby) status_.fresh_as_of.reset();
  status_.drained = false;
  status_.partitions.clear();
  status_.level_sweep = status_.expiry_sweep = {};
  status_.committing_since.reset();
  status_.reported_at = clock_.Uptime();
  next_report_ = {};
  if (on_status_) on_status_(status_);
}

void Reporter::NoteInterruption(std::string cause) {
  ++status_.interruptions;
  status_.trouble = std::move(cause);
  Enter(RunStatus::Phase::kConnecting);
}

void Reporter::Follow(uint64_t left, Duration& began, SweepStatus& sweep) const {
  if (left == 0 || sweep.left == 0) sweep = {};
  if (left < sweep.left) sweep.done += sweep.left - left;
  sweep.left = left;
  if (sweep.done == 0) {
    began = status_.reported_at;
    return;
  }
  const double to_come = static_cast<double>(left) / static_cast<double>(sweep.done);
  sweep.time_left = std::chrono::duration_cast<Duration>((status_.reported_at - began) * to_come);
}

void Reporter::Report() {
  status_.reported_at = clock_.Uptime();
  next_report_ = status_.reported_at + 100ms;
  rejected_since_report_ = 0;
  const TaskStats& task = status_.task;
  Follow(task.trades_to_sweep - task.trades_to_expire, level_sweep_began_, status_.level_sweep);
  Follow(task.trades_to_expire, expiry_began_, status_.expiry_sweep);
  // A file run says these once, in its summary. Of several tasks, the first says them for all.
  if (options_.ingest.has_topic() && options_.shape.share.leads()) {
    LogWindow();
    if (status_.task.strategy != reported_.strategy && options_.join.strategy == Strategy::kAuto) {
      spdlog::info("Joining by {}, with {} sellers known", Name(status_.task.strategy),
                   status_.task.known_sellers);
    }
    if (status_.task.unlisted_levels.size() > reported_.unlisted_levels.size()) {
      spdlog::warn("{}", DescribeUnlisted(status_.task));
    }
  }
  LogSweeps();
  reported_ = status_.task;
  if (on_status_) on_status_(status_);
}

void Reporter::LogWindow() {
  const bool racing = status_.phase == RunStatus::Phase::kBacklogged && logged_today_;
  if (status_.task.today == logged_today_ || racing) return;
  logged_today_ = status_.task.today;
  spdlog::info("Window: {}", DescribeWindow(options_, status_.task));
}

void Reporter::LogSweeps() {
  const TaskStats& task = status_.task;
  const Duration now = status_.reported_at;
  if (task.trades_to_sweep == 0 && std::exchange(sweep_logged_, false)) {
    spdlog::info("Sweeps are done");
  }
  if (task.trades_to_sweep == 0 || reported_.trades_to_sweep == 0) next_sweep_line_ = now + 2s;
  const auto time_left = std::max(status_.level_sweep.time_left, status_.expiry_sweep.time_left);
  if (now < next_sweep_line_ || !time_left || task.trades_swept == reported_.trades_swept) return;
  next_sweep_line_ = now + 2s;
  spdlog::info(
      "Sweeping: {} trades left to move or expire, {} sellers changing level, about {:.0f} s left",
      task.trades_to_sweep, task.unsettled_sellers, Seconds(*time_left));
  sweep_logged_ = true;
}

}  // namespace tiermix
