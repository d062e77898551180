#include "admin/status_json.h"

#include <cmath>

#include "engine/reporter.h"
#include "model/calendar.h"
#include "sink/json.h"

namespace tiermix::admin {
namespace {

std::optional<double> SecondsIfAny(std::optional<Duration> duration) {
  return duration ? std::optional(Seconds(*duration)) : std::nullopt;
}

std::string TimeJson(std::optional<Instant> time, const TableShape& shape) {
  return time ? JsonString(Calendar(shape.timezone).Format(*time)) : "null";
}

JsonObject Moment(std::optional<Instant> time, Instant now, const TableShape& shape) {
  return JsonObject()
      .AddJson("time", TimeJson(time, shape))
      .Add("age_s", time ? std::optional(Seconds(now - *time)) : std::nullopt);
}

JsonObject Window(const JobOptions& options, const TaskStats& task) {
  const TableShape& shape = options.shape;
  const auto level = [&](size_t i) {
    return JsonObject()
        .Add("label", shape.levels.labels()[i])
        .Add("column", shape.levels.Column(BucketOfLevel(i)))
        .Close();
  };
  std::vector<std::string> levels;
  for (size_t i = 0; i < shape.levels.size(); ++i) levels.push_back(level(i));
  return JsonObject()
      .Add("days", shape.window_days)
      .Add("timezone", shape.timezone)
      .AddJson("first_day", JsonStringOrNull(task.today ? ToString(task.first_day) : ""))
      .AddJson("today", JsonStringOrNull(task.today ? ToString(*task.today) : ""))
      .Add("description", DescribeWindow(options, task))
      .Add("trades", task.live_trades)
      .AddJson("levels", JsonArray(levels, std::identity()));
}

JsonObject Lag(const RunStatus& run) {
  const auto spell = [](const PartitionStatus& partition) {
    return JsonObject()
        .Add("topic", partition.topic)
        .Add("partition", partition.partition)
        .Add("committed", partition.committed)
        .Add("end", partition.end)
        .Add("lag", partition.lag())
        .Close();
  };
  return JsonObject()
      .Add("records", run.partitions.empty() ? std::nullopt : std::optional(run.lag()))
      .AddJson("partitions", JsonArray(run.partitions, spell));
}

JsonObject Rates(const Interval& interval) {
  return JsonObject()
      .Add("trades_per_s", std::round(interval.trades * 10) / 10)
      .Add("seller_records_per_s", std::round(interval.seller_records * 10) / 10)
      .Add("rows_per_s", std::round(interval.rows * 10) / 10)
      .Add("rejects_per_s", std::round(interval.rejected * 10) / 10)
      .Add("latency_s", interval.latency_s)
      .Add("commit_s", interval.commit_s);
}

JsonObject Counts(const RunStatus& run) {
  return JsonObject()
      .Add("trades", run.input.trades)
      .Add("too_old", run.task.too_old)
      .Add("repeated", run.task.repeated)
      .Add("taken_back", run.task.taken_back)
      .Add("left_out", run.input.left_out)
      .Add("seller_records", run.input.seller_records)
      .Add("level_changes", run.task.level_changes)
      .Add("rows", run.rows)
      .Add("transactions", run.transactions)
      .Add("interruptions", run.interruptions);
}

JsonObject Rejects(const JobOptions& options, const RunStatus& run) {
  JsonObject by_reason;
  for (const auto& [reason, records] : run.rejected) by_reason.Add(reason, records);
  const auto spell = [&](const RejectNote& note) {
    return JsonObject()
        .AddJson("time", TimeJson(note.time, options.shape))
        .Add("position", note.position)
        .Add("reason", note.reason)
        .Add("message", note.message)
        .Close();
  };
  return JsonObject()
      .Add("total", run.all_rejected())
      .Add("by_reason", by_reason)
      .Add("kept_in", options.output.dead_letter.ToString())
      .AddJson("recent", JsonArray(run.recent_rejects, spell));
}

JsonObject Sellers(const JobOptions& options, const RunStatus& run) {
  const auto spell = [&](const SellerStatus& seller) { return SellerJson(seller, options.shape); };
  return JsonObject()
      .Add("known", run.task.known_sellers)
      .Add("strategy", Name(run.task.strategy))
      .Add("hot", run.task.hot_sellers)
      .Add("changing_level", run.task.unsettled_sellers)
      .AddJson("hottest", JsonArray(run.hottest, spell))
      .AddJson("warning", JsonStringOrNull(
                              run.task.unlisted_levels.empty() ? "" : DescribeUnlisted(run.task)));
}

std::string Workers(const TaskStats& task, const Interval& recent) {
  std::vector<std::string> workers;
  for (size_t i = 0; i < task.worker_trades.size(); ++i) {
    const double rate = i < recent.worker_trades.size() ? recent.worker_trades[i] : 0;
    workers.push_back(JsonObject()
                          .Add("trades", task.worker_trades[i])
                          .Add("trades_per_s", std::round(rate * 10) / 10)
                          .Close());
  }
  return JsonArray(workers, std::identity());
}

std::string Tasks(const RunStatus& run) {
  return JsonArray(run.places, [task = 0](const TaskPlace& place) mutable {
    JsonObject json;
    json.Add("task", task++)
        .AddJson("host", JsonStringOrNull(place.host))
        .AddJson("url", JsonStringOrNull(place.url))
        .Add("here", place.here);
    if (place.here)
      json.Add("phase", place.phase)
          .Add("trades", place.live_trades)
          .Add("trades_joined", place.trades_joined);
    return json.Close();
  });
}

std::string Sweeps(const RunStatus& run) {
  std::vector<std::string> sweeps;
  const auto add = [&](std::string_view kind, const SweepStatus& sweep) {
    if (sweep.left == 0) return;
    sweeps.push_back(JsonObject()
                         .Add("kind", kind)
                         .Add("trades_done", sweep.done)
                         .Add("trades_left", sweep.left)
                         .Add("progress", sweep.progress())
                         .Add("time_left_s", SecondsIfAny(sweep.time_left))
                         .Close());
  };
  add("level_change", run.level_sweep);
  add("expiry", run.expiry_sweep);
  return JsonArray(sweeps, std::identity());
}

}  // namespace

std::string StatusJson(const JobOptions& options, const ProcessStatus& process,
                       const RunStatus& run, const Verdict& verdict, const Interval& recent) {
  return JsonObject()
      .Add("name", options.name)
      .Add("version", TIERMIX_VERSION)
      .Add("uptime_s", Seconds(process.now - process.started))
      .Add("output", options.output.target.ToString())
      .Add("phase", Name(run.phase))
      .Add("ready", verdict.ready)
      .Add("fresh", verdict.fresh)
      .Add("reason", verdict.reason)
      .Add("freshness_s", SecondsIfAny(verdict.freshness))
      .Add("window", Window(options, run.task))
      .Add("lag", Lag(run))
      .Add("rates", Rates(recent))
      .Add("counts", Counts(run))
      .Add("rejects", Rejects(options, run))
      .Add("unrated_share", run.unrated_share())
      .Add("sellers", Sellers(options, run))
      .AddJson("tasks", Tasks(run))
      .AddJson("workers", Workers(run.task, recent))
      .AddJson("sweeps", Sweeps(run))
      .Add("memory", JsonObject()
                         .Add("resident_bytes", process.resident_bytes)
                         .Add("state_bytes", run.memory_bytes)
                         .Add("limit_bytes", options.state.memory_bytes))
      .Add("disk", JsonObject()
                       .Add("state_bytes", run.disk_bytes)
                       .Add("free_bytes", process.free_disk_bytes))
      .Add("checkpoint", Moment(run.checkpoint_time, process.now, options.shape))
      .Add("snapshot", Moment(run.snapshot_time, process.now, options.shape)
                           .Add("failing", run.snapshot_failing))
      .Close();
}

std::string HistoryJson(const History& history) {
  return JsonArray(history.EachSecond(), [](const Interval& second) {
    return Rates(second)
        .Add("time_ms", second.end.time_since_epoch() / std::chrono::milliseconds(1))
        .Add("lag", second.lag)
        .Close();
  });
}

std::string SellerJson(const SellerStatus& seller, const TableShape& shape) {
  JsonObject json;
  json.Add("seller_id", seller.id)
      .AddJson("sale_level", JsonStringOrNull(seller.level))
      .Add("bucket", shape.levels.Column(seller.bucket))
      .AddJson("time", TimeJson(seller.time, shape))
      .Add("trades", seller.trades)
      .Add("hot", seller.hot);
  if (!seller.sweep) return json.AddJson("sweep", "null").Close();
  return json
      .Add("sweep", JsonObject()
                        .AddJson("from", JsonStringOrNull(seller.sweep->from))
                        .AddJson("to", JsonStringOrNull(seller.sweep->to))
                        .Add("progress", seller.sweep->progress))
      .Close();
}

}  // namespace tiermix::admin
