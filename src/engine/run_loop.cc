#include "engine/run_loop.h"

#include <spdlog/spdlog.h>

#include "base/errors.h"
#include "engine/audit.h"
#include "engine/id_switch.h"
#include "engine/shared_input.h"
#include "engine/task_survey.h"
#include "ingest/compaction_guard.h"

namespace tiermix {

using namespace std::chrono_literals;

RunLoop::RunLoop(Environment& environment, Workspace& workspace, Publisher& publisher,
                 Reporter& reporter, std::stop_token stop)
    : environment_(environment),
      options_(environment.options()),
      workspace_(workspace),
      task_(workspace.task()),
      publisher_(publisher),
      reporter_(reporter),
      stop_(std::move(stop)),
      input_(options_.shape.share.whole()
                 ? environment.OpenInput(task_.state().bookmarks(), workspace.workers())
                 : std::make_unique<SharedInput>(environment, workspace)),
      calendar_(options_.shape.timezone),
      live_step_(environment.limits().short_step),
      first_offsets_(input_->Offsets()),
      last_flush_(Now()),
      last_checkpoint_(Now()),
      flushed_revision_(task_.revision()),
      checkpointed_revision_(task_.revision()) {
  CheckIdsFitState(options_, task_);
  if (options_.ingest.has_topic() && !workspace.temporary() && options_.snapshot.every > 0s) {
    snapshots_.emplace(environment, workspace);
  }
}

void RunLoop::Run() {
  if (streaming()) {
    workspace_.PrepareToPublish();
    task_.TrackRows();
    if (Lookups* lookups = publisher_.sinks().lookups) {
      errands_.emplace(*lookups, task_, environment_.clock());
    }
  }
  if (replaces_sellers()) task_.BeginSellerTable();
  // A new job reads its backlog first, so that rows which are already right stay as they are.
  const bool audit_early = !task_.blank();

  while (!stop_.stop_requested() && (status_ != Status::kEnded || task_.sweeping())) {
    const Duration began = Now();
    Ingest(errands_ ? std::min(TimeToWait(), errands_->patience()) : TimeToWait());
    Sweep(Now() - began);
    FlushIfDue();
    if (errands_) errands_->Step(has_news());

    if (workspace_.OverBudget() && task_.state().frozen()) publisher_.Await();
    workspace_.Trim();
    if (snapshots_) snapshots_->Poll();
    if (reporter_.due()) Report(phase());

    const bool drained = status_ == Status::kCaughtUp || status_ == Status::kEnded;
    if (publisher_.sinks().log != nullptr && task_.lineage().audit_due() &&
        status_ != Status::kLoadingSellers && (audit_early || drained)) {
      Flush(Priority::kNormal);
      Report(RunStatus::Phase::kAuditing);
      AuditOutput(environment_, workspace_, publisher_, stop_);
    }
  }

  // Whoever stops a job that writes its table at the end is waiting for that table.
  if (!streaming() && options_.ingest.endless()) {
    for (status_ = Status::kEnded; task_.sweeping(); FlushIfDue(), workspace_.Trim()) Sweep({});
  }
  if (sellers_replaced_ && !task_.sweeping()) {
    task_.SetBookmarks(ingest::SellersCaughtUp(task_.state().bookmarks(), began_));
  }
  input_->Finish();
  task_.SetBookmarks(input_->TakeBookmarks());
  if (has_news()) Flush();
  publisher_.Await();
  reporter_.status().stopped = status_ != Status::kEnded || task_.sweeping();
  Report(stop_.stop_requested() ? RunStatus::Phase::kStopping : phase());
}

Today RunLoop::ReadClock() {
  const Day day = calendar_.DayOf(environment_.clock().Now());
  if (day != machine_day_) {
    if (options_.clock == WindowClock::kWall && !options_.ingest.as_of) CheckClock(day);
    if (publisher_.sinks().log != nullptr) task_.RotateJournal(day);
  }
  machine_day_ = day;
  if (options_.ingest.as_of) return {*options_.ingest.as_of};
  return {day, options_.clock == WindowClock::kEvent};
}

// The window never moves back, so a wrong date would expire trades for good.
void RunLoop::CheckClock(Day day) {
  const Instant machine = environment_.clock().Now();
  const std::optional<Instant> broker = BrokerTime(day);
  if (broker && machine > *broker + 24h) {
    throw Failure(
        "This machine's clock says {}, over a day ahead of the broker's {}. Nothing has been "
        "expired. Set the clock right, and start again.",
        calendar_.Format(machine), calendar_.Format(*broker));
  }
}

// A journal with LogAppendTime tells it for free. Otherwise it is asked only if the window would
// skip a day, as after a long stop or a leap of the clock.
std::optional<Instant> RunLoop::BrokerTime(Day day) {
  if (publisher_.sinks().log != nullptr) {
    Flush();
    publisher_.Await();
    if (const std::optional<Instant> time = publisher_.receipt().broker_time) return time;
  }
  const std::optional<Day> today = task_.parts().window.today();
  if (!options_.ingest.has_topic() || !today) return std::nullopt;
  if (*today > day + 1) {
    throw Failure(
        "The window of the state in {} ends on {}, and this machine's date is {}. Set the clock "
        "right. If it is, the state was made under a wrong one: use a new --state.",
        workspace_.path().string(), ToString(*today), ToString(day));
  }
  if (day <= *today + 1) return std::nullopt;
  try {
    return environment_.AskBrokerTime();
  } catch (const Failure& failure) {
    throw Failure(
        "This machine's date would move the window from {} to {}, and the broker could not confirm "
        "it. {} Nothing has been expired. If the date is right, you can also confirm it by a run "
        "with no sources, and this job's output: tiermix run --state {} --set window.clock=wall",
        ToString(*today), ToString(day), failure.what(), workspace_.path().string());
  }
}

Duration RunLoop::TimeToWait() {
  constexpr Duration kIdle = 200ms;
  constexpr Duration kPoll = 2ms;
  if (MaySweep()) return {};
  if (!has_news()) return publisher_.Idle() ? kIdle : 10 * kPoll;
  return std::clamp<Duration>(last_flush_ + options_.output.flush - Now(), kPoll, kIdle);
}

void RunLoop::Ingest(Duration wait) {
  const Today today = ReadClock();
  const Status before = status_;
  if (status_ == Status::kEnded) {
    batch_.clear();
  } else {
    status_ = input_->Read(batch_, wait);
  }
  if (!first_read_at_ && HasRecords(batch_)) first_read_at_ = Now();
  task_.Apply(batch_, today);
  for (Chunk& chunk : batch_) {
    for (Rejected& letter : chunk.rejected) {
      reporter_.NoteRejected(letter);
      publisher_.AddDeadLetter(std::move(letter));
    }
  }
  if (before == Status::kLoadingSellers && status_ != before) {
    // The rows of a backlog have their whole interval to gather in, however long the sellers took.
    if (status_ == Status::kBacklogged) last_flush_ = Now();
    if (replaces_sellers()) EndSellerTable();
  }
}

// Only a table that was read whole can say that a seller is missing from it.
void RunLoop::EndSellerTable() {
  const bool whole = reporter_.status().rejected.empty();
  if (whole && input_->stats().seller_records == 0) {
    throw UsageError(
        "sellers.mode is \"replace\", but the seller files have no records, so every seller would "
        "be deleted. None was. Check the files.");
  }
  if (!whole) {
    spdlog::warn(
        "Some seller records were rejected, so no seller is deleted for being missing. Mend them, "
        "and run again.");
  }
  task_.EndSellerTable(/*delete_missing=*/whole);
  sellers_replaced_ = whole;
}

bool RunLoop::MaySweep() const {
  if (!task_.sweeping() || full()) return false;
  switch (status_) {
    case Status::kLoadingSellers:
      // Waiting lets a seller's whole history collapse into one move, while the queue fits.
      return task_.sweep_queue_bytes() > environment_.limits().table_bytes / 8;
    case Status::kBacklogged:
      return streaming();  // Otherwise nobody sees a row before the end.
    case Status::kCaughtUp:
      return swept_rows_ < publisher_.pacer().sweep_rows();
    case Status::kEnded:
      break;
  }
  return true;
}

void RunLoop::Sweep(Duration spent_on_input) {
  if (!task_.sweeping()) return live_step_.Reset();
  const bool live = status_ == Status::kCaughtUp;
  // Under a backlog, sweeps get a third of the time. Live, input has a turn after every step.
  const Duration until = Now() + (live ? Duration() : spent_on_input / 2);
  while (MaySweep()) {
    const Duration began = Now();
    const size_t before = task_.changed_rows();
    task_.StepSweeps(live ? live_step_.trades() : environment_.limits().long_step);
    const size_t rows = task_.changed_rows() - before;
    swept_rows_ += rows;
    if (live) {
      task_.LoadChangedRows(rows);
      live_step_.Observe(Now() - began);
    }
    if (Now() >= until) break;
  }
}

// Nobody is waiting for rows, so the loop can wait for the checkpoint.
void RunLoop::CheckpointInPlace() {
  Flush();
  publisher_.Await();
  workspace_.CheckpointNow();
  NoteCheckpoint();
}

void RunLoop::FlushIfDue() {
  const bool idle = publisher_.Idle();
  const bool checkpoint_due = CheckpointIsDue();
  if (!streaming() && (checkpoint_due || workspace_.NeedsCheckpoint())) return CheckpointInPlace();
  if (workspace_.NeedsCheckpoint()) return Flush(Priority::kNormal);
  if (full()) return Flush();

  // While trades are fresh, a checkpoint is prepared in steps and written at leisure.
  const bool live = status_ == Status::kCaughtUp;
  std::optional<Priority> checkpoint;
  if (checkpoint_due && !(live && task_.state().DraftSome())) {
    checkpoint = live ? Priority::kLow : Priority::kNormal;
  }
  const bool soon = live || checkpoint || task_.parts().exchange.urgent();
  const Duration interval = soon ? options_.output.flush : options_.output.max_flush;
  if (!idle || Now() < last_flush_ + interval) return;
  task_.SetBookmarks(input_->TakeBookmarks());
  if (has_news()) return Flush(checkpoint);
  if (publisher_.sinks().log != nullptr) publisher_.sinks().log->CheckHeld();
  if (checkpoint) {  // Everything is committed already.
    workspace_.Install(workspace_.Freeze(), *checkpoint);
    NoteCheckpoint();
  }
}

bool RunLoop::CheckpointIsDue() const {
  if (task_.state().frozen() || task_.revision() == checkpointed_revision_) return false;
  const bool live = status_ == Status::kCaughtUp;
  if (live && workspace_.NeedsCheckpointSoon()) return true;
  // A sweep has the cores busy already, and will change the same rows again, so it gets some grace.
  const Duration every = options_.state.checkpoint_every;
  const Duration grace = live && task_.sweeping() ? every / 2 : Duration();
  return !workspace_.temporary() && Now() >= last_checkpoint_ + every + grace;
}

void RunLoop::NoteCheckpoint() {
  checkpointed_revision_ = task_.revision();
  last_checkpoint_ = Now();
}

void RunLoop::Flush(std::optional<Priority> checkpoint) {
  publisher_.Await();
  last_flush_ = Now();
  task_.SetBookmarks(input_->TakeBookmarks());
  publisher_.Start({.checkpoint = checkpoint,
                    .offsets = input_->Offsets(),
                    .read_at = std::exchange(first_read_at_, std::nullopt),
                    .swept_rows = std::exchange(swept_rows_, 0)});
  flushed_revision_ = task_.revision();
  if (checkpoint) NoteCheckpoint();
}

RunStatus::Phase RunLoop::phase() const {
  using Phase = RunStatus::Phase;
  return status_ == Status::kLoadingSellers ? Phase::kLoadingSellers
         : status_ == Status::kBacklogged   ? Phase::kBacklogged
         : status_ == Status::kCaughtUp     ? Phase::kCaughtUp
                                            : Phase::kFinishing;
}

void RunLoop::Report(RunStatus::Phase phase) {
  RunStatus& status = reporter_.status();
  status.phase = phase;
  status.input = input_->stats();
  status.drained = status.input.sources_ended && !has_news() && publisher_.Idle();
  const std::vector<TopicOffset>& committed = publisher_.committed_offsets();
  lag_.Measure(committed.empty() ? first_offsets_ : committed, status);
  Survey(task_, status);
  status.rows = publisher_.rows();
  status.transactions = publisher_.sinks().log != nullptr ? publisher_.commits() : 0;
  status.committing_since = publisher_.committing_since();
  status.latency = publisher_.latency();
  status.commit_time = publisher_.commit_time();
  if (snapshots_) {
    status.snapshot_time = snapshots_->newest();
    status.snapshot_failing = snapshots_->failing();
  }
  reporter_.Report();
}

bool RunLoop::streaming() const {
  return publisher_.sinks().log != nullptr || publisher_.sinks().changes != nullptr;
}

bool RunLoop::replaces_sellers() const {
  return options_.ingest.replace_sellers && options_.shape.share.leads();
}

bool RunLoop::has_news() const {
  return task_.revision() != flushed_revision_ || publisher_.has_dead_letters() ||
         task_.parts().exchange.has_news();
}

bool RunLoop::full() const {
  const Limits limits = environment_.limits();
  return task_.changed_rows() >=
             std::min(publisher_.pacer().transaction_rows(), limits.transaction_rows) ||
         publisher_.entry_bytes() >= limits.entry_bytes;
}

}  // namespace tiermix
