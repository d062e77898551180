#include "admin/metrics.h"

#include <fmt/format.h>

#include <iterator>
#include <utility>

namespace tiermix::admin {
namespace {

// A family is declared, and then given its samples. Label values are numbers, fixed words and the
// names of topics and jobs, none of which needs escaping.
class Exposition {
 public:
  Exposition& Counter(std::string_view name, std::string_view help) {
    return Declare(name, "counter", help);
  }
  Exposition& Gauge(std::string_view name, std::string_view help) {
    return Declare(name, "gauge", help);
  }

  void Histogram(std::string_view name, std::string_view help, const Timings& timings) {
    Declare(name, "histogram", help);
    uint64_t within = 0;
    for (size_t i = 0; i < Timings::kBoundsUs.size(); ++i) {
      Line("_bucket", fmt::format(R"(le="{}")", Seconds(Duration(Timings::kBoundsUs[i]))),
           static_cast<double>(within += timings.counts[i]));
    }
    Line("_bucket", R"(le="+Inf")", static_cast<double>(timings.total.count));
    Line("_sum", "", Seconds(timings.total.sum));
    Line("_count", "", static_cast<double>(timings.total.count));
  }

  void Sample(auto value, std::string_view labels = "") {
    Line("", labels, static_cast<double>(value));
  }
  void Sample(Duration value, std::string_view labels = "") { Sample(Seconds(value), labels); }
  void Sample(Instant value, std::string_view labels = "") {
    Sample(value.time_since_epoch(), labels);
  }
  template <typename T>
  void Sample(std::optional<T> value, std::string_view labels = "") {
    if (value) Sample(*value, labels);
  }

  std::string Take() { return std::move(text_); }

 private:
  Exposition& Declare(std::string_view name, std::string_view type, std::string_view help) {
    name_ = name;
    fmt::format_to(std::back_inserter(text_), "# HELP tiermix_{0} {1}\n# TYPE tiermix_{0} {2}\n",
                   name, help, type);
    return *this;
  }

  void Line(std::string_view suffix, std::string_view labels, double value) {
    fmt::format_to(std::back_inserter(text_), "tiermix_{}{}{} {}\n", name_, suffix,
                   labels.empty() ? "" : fmt::format("{{{}}}", labels), value);
  }

  std::string text_;
  std::string_view name_;
};

void AddProcess(const JobOptions& options, const ProcessStatus& process, Exposition& out) {
  out.Gauge("info", "The job's name and the program's version.")
      .Sample(1, fmt::format(R"(name="{}",version="{}")", options.name, TIERMIX_VERSION));
  out.Gauge("start_time_seconds", "When the process started.").Sample(process.started);
  out.Counter("cpu_seconds_total", "Processor time used.").Sample(process.cpu_time);
  out.Gauge("resident_memory_bytes", "The process's resident memory.")
      .Sample(process.resident_bytes);
  out.Gauge("memory_limit_bytes", "The setting state.memory.").Sample(options.state.memory_bytes);
  out.Gauge("disk_free_bytes", "Free space where the state is.").Sample(process.free_disk_bytes);
}

void AddHealth(const ProcessStatus& process, const RunStatus& run, const Verdict& verdict,
               Exposition& out) {
  out.Gauge("phase", "1 for the present phase.");
  for (const std::string_view phase : RunStatus::kPhaseNames) {
    out.Sample(phase == Name(run.phase), fmt::format(R"(phase="{}")", phase));
  }
  out.Gauge("ready", "1 once recovered, with the sellers loaded.").Sample(verdict.ready);
  out.Gauge("fresh", "1 while the rows keep up with the input.").Sample(verdict.fresh);
  out.Gauge("freshness_seconds", "The rows take in all the input that there was this long ago.");
  // A job that has never caught up must still set off the alert.
  if (run.phase != RunStatus::Phase::kStandby) {
    out.Sample(verdict.freshness.value_or(process.now - process.started));
  }
  out.Gauge("task_held", "1 for each task of the job that this process holds.");
  for (size_t task = 0; task < run.places.size(); ++task) {
    out.Sample(run.places[task].here, fmt::format(R"(task="{}")", task));
  }
  out.Gauge("lag_records", "Offsets of an input partition that are not yet in the rows.");
  for (const PartitionStatus& partition : run.partitions) {
    out.Sample(partition.lag(),
               fmt::format(R"(topic="{}",partition="{}")", partition.topic, partition.partition));
  }
  out.Counter("interruptions_total", "Times that trouble with the broker forced a recovery.")
      .Sample(run.interruptions);
}

void AddFlow(const RunStatus& run, Exposition& out) {
  out.Counter("trades_total", "Trades read.").Sample(run.input.trades);
  out.Counter("too_old_trades_total", "Trades skipped as older than the window.")
      .Sample(run.task.too_old);
  out.Counter("repeated_trades_total", "Versions of a trade id that changed nothing.")
      .Sample(run.task.repeated);
  out.Counter("taken_back_trades_total", "Counted trades that a later version replaced.")
      .Sample(run.task.taken_back);
  out.Counter("seller_records_total", "Seller records read.").Sample(run.input.seller_records);
  out.Counter("level_changes_total", "Seller records that changed a level.")
      .Sample(run.task.level_changes);
  out.Counter("input_bytes_total", "Bytes of input read.").Sample(run.input.bytes);
  out.Counter("dead_letters_total", "Records rejected, for any reason.").Sample(run.all_rejected());
  out.Counter("rejected_records_total", "Records rejected, by reason.");
  for (const auto& [reason, records] : run.rejected) {
    out.Sample(records, fmt::format(R"(reason="{}")", reason));
  }
  out.Counter("rows_total", "Rows published, tombstones included.").Sample(run.rows);
  out.Histogram("latency_seconds", "From reading a flush's first record to its commit.",
                run.latency);
  out.Histogram("commit_duration_seconds", "From the start of a flush to its commit.",
                run.commit_time);
}

void AddWork(const RunStatus& run, Exposition& out) {
  const TaskStats& task = run.task;
  out.Gauge("window_trades", "Trades in the window.").Sample(task.live_trades);
  out.Gauge("unrated_ratio", "The part of pay_cnt in the window that is unrated.")
      .Sample(run.unrated_share());
  out.Gauge("known_sellers", "Sellers of whom there has been a record.").Sample(task.known_sellers);
  out.Gauge("hot_sellers", "Sellers that are split over the workers.").Sample(task.hot_sellers);
  out.Counter("worker_trades_total", "Trades joined, by worker.");
  for (size_t i = 0; i < task.worker_trades.size(); ++i) {
    out.Sample(task.worker_trades[i], fmt::format(R"(worker="{}")", i));
  }
  out.Gauge("sweep_sellers", "Sellers whose level change is unfinished.")
      .Sample(task.unsettled_sellers);
  out.Gauge("sweep_remaining_trades", "About how many trades are left to move or expire.");
  out.Sample(run.level_sweep.left, R"(kind="level_change")");
  out.Sample(run.expiry_sweep.left, R"(kind="expiry")");
  out.Counter("swept_trades_total", "Trades moved or expired.").Sample(task.trades_swept);
}

void AddState(const RunStatus& run, Exposition& out) {
  out.Gauge("state_memory_bytes", "State held in memory.").Sample(run.memory_bytes);
  out.Gauge("state_disk_bytes", "State on disk.").Sample(run.disk_bytes);
  out.Gauge("checkpoint_timestamp_seconds", "When the last checkpoint was taken.")
      .Sample(run.checkpoint_time);
  out.Gauge("snapshot_timestamp_seconds", "When the newest snapshot was taken.")
      .Sample(run.snapshot_time);
  out.Gauge("snapshot_failing", "1 if the last routine snapshot failed.")
      .Sample(run.snapshot_failing);
}

}  // namespace

std::string Metrics(const JobOptions& options, const ProcessStatus& process, const RunStatus& run,
                    const Verdict& verdict, const Timings& lookups) {
  Exposition out;
  AddProcess(options, process, out);
  out.Histogram("lookup_duration_seconds", "Time to answer a lookup, explanations aside.", lookups);
  AddHealth(process, run, verdict, out);
  AddFlow(run, out);
  AddWork(run, out);
  AddState(run, out);
  return out.Take();
}

}  // namespace tiermix::admin
