#include "engine/replay.h"

#include <spdlog/spdlog.h>

#include "base/errors.h"
#include "engine/job.h"
#include "engine/journal_replay.h"
#include "ingest/open_input.h"
#include "model/calendar.h"
#include "operators/settings.h"
#include "sink/kafka_job_log.h"
#include "state/snapshot.h"
#include "state/state.h"

namespace tiermix {
namespace {

bool AddsFiles(const JobOptions& options, const ReplayRequest& request) {
  const IngestOptions& ingest = options.ingest;
  return !request.until && !ingest.has_topic() &&
         (ingest.trades.has_files() || ingest.sellers.has_files());
}

bool IsInStepWithJournal(const proto::Lineage& own) { return !own.name().empty() && !own.ahead(); }

std::string JobName(const JobOptions& options, const proto::Lineage& own) {
  return own.name().empty() ? options.name : own.name();
}

std::vector<SnapshotInfo> SnapshotsOf(const ReplayRequest& request) {
  return request.snapshot.empty() ? std::vector<SnapshotInfo>() : SnapshotsAt(request.snapshot);
}

// Blank if there is no snapshot.
proto::Progress FirstProgress(const ReplayRequest& request) {
  if (request.snapshot.empty()) return {};
  const std::filesystem::path first = SnapshotsOf(request).front().path;
  CheckSnapshot(first);
  return ReadProgress(Store(first, Store::Access::kRead, 0)).value();
}

std::optional<proto::Closing> LeadEntry(const JobOptions& options, const ReplayRequest& request,
                                        const proto::Progress& saved) {
  const proto::Lineage& own = saved.lineage();
  if (request.snapshot.empty() ? AddsFiles(options, request) : !IsInStepWithJournal(own))
    return std::nullopt;
  const std::string name = JobName(options, own);
  const int64_t offset_before = saved.settings().task() == 0 ? own.next_offset() - 1 : 0;
  auto last = FindLastEntry(*OpenJournalReader(options.kafka, name),
                            {.until = request.until, .offset_before = offset_before});
  if (!last) {
    throw UsageError("The job's journal has no entry{}. Check `name`{}.",
                     request.until ? " as early as --until" : "",
                     request.until ? ", or give a later time" : "");
  }
  if (!own.name().empty() && own.origin() != last->lineage().origin()) {
    throw UsageError("The snapshot is of another job than this cluster's \"{}\". Check --brokers.",
                     name);
  }
  return last;
}

void FollowJournal(const proto::Closing& lead, const JobOptions& options,
                   const ReplayRequest& request, Workspace& workspace) {
  const proto::Lineage own = workspace.task().lineage();
  const Calendar calendar(options.shape.timezone);
  const auto time_of = [&](const proto::Lineage& lineage) {
    return Instant(Duration(lineage.entry_time()));
  };
  if (request.until && time_of(own) > *request.until) {
    throw UsageError("The snapshot is of {}, after --until. Give an older one, or none.",
                     calendar.Format(time_of(own)));
  }
  const proto::Lineage& job = lead.lineage();
  const auto journal = OpenJournalReader(options.kafka, options.name, options.shape.share.task);
  const std::optional<proto::Closing> last =
      options.shape.share.leads() ? lead
                                  : FindLastEntry(*journal, {Split{job.origin(), job.generation()},
                                                             request.until, own.next_offset() - 1});
  if (!last) return;  // The task had not begun.
  ReplayTo(*last, *journal, workspace);
  spdlog::info("Replayed \"{}\" up to its entry of {}", options.name,
               calendar.Format(time_of(last->lineage())));
}

// Sweeps stay as they stood, so that the rows are those committed; only a shorter window is new.
void TakeNewShape(Environment& environment, Workspace& workspace) {
  Task& task = workspace.task();
  workspace.RecountIfDue();
  const Day first_day = task.parts().window.first_day();
  Batch nothing;
  task.Apply(nothing, {task.stats().today.value_or(Day{})});
  while (task.parts().window.first_day() != first_day && task.sweeping()) {
    task.StepSweeps(environment.limits().long_step);
    workspace.MakeRoom();
  }
}

}  // namespace

ReplayPlan PlanReplay(const JobOptions& options, ReplayRequest request) {
  ReplayPlan plan{std::move(request)};
  plan.saved = FirstProgress(plan.request);
  plan.lead = LeadEntry(options, plan.request, plan.saved);
  return plan;
}

void MoveReplayEnd(const JobOptions& options, Instant until, ReplayPlan& plan) {
  plan.request.until = until;
  plan.lead = LeadEntry(options, plan.request, plan.saved);
}

TableShape ReplayPlan::Shape() const {
  return lead                   ? ToShape(lead->settings())
         : saved.has_settings() ? ToShape(saved.settings())
                                : TableShape();
}

RunStatus Replay(const JobOptions& options, const ReplayPlan& plan, const RunHooks& hooks) {
  const auto& [request, saved, lead] = plan;
  const bool adds_files = AddsFiles(options, request);
  if (adds_files) CheckSources(options.ingest, options.shape);
  if (!lead && request.until) {
    throw UsageError(
        "--until needs a journal to follow, and this snapshot is of file runs. Leave it out, or "
        "give `tiermix run` the files with --as-of.");
  }
  const uint32_t tasks = options.shape.share.tasks;
  if (adds_files && tasks > 1) {
    throw UsageError(
        "Files cannot be added on top of a job of {} tasks. Leave them out, or give them to its "
        "`run`.",
        tasks);
  }

  TableOutput output(options, lead ? lead->lineage() : saved.lineage());
  RunStatus status;
  for (Share share{0, tasks}; share.task < tasks; ++share.task) {
    const TempFolder folder;
    JobOptions own = options.For(share);
    own.name = JobName(options, saved.lineage());
    own.state.dir = folder.path();
    for (const SnapshotInfo& snapshot : SnapshotsOf(request)) {
      if (snapshot.share == share) RestoreSnapshot(snapshot.path, folder.path());
    }
    Environment environment(own);
    Workspace workspace(environment, folder.path());
    if (lead) FollowJournal(*lead, own, request, workspace);
    workspace.task().lineage().Clear();
    if (adds_files) return RunLocally(environment, workspace, &output, hooks);

    TakeNewShape(environment, workspace);
    const int64_t trades_before = status.task.live_trades;
    status.task = workspace.task().stats();
    status.task.live_trades += trades_before;
    status.rows += output.WriteAll(workspace.task());
  }
  output.writer().Finish();
  return status;
}

}  // namespace tiermix
