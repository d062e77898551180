#include "engine/job.h"

#include <spdlog/spdlog.h>

#include "base/errors.h"
#include "engine/owed_changes.h"
#include "engine/recovery.h"
#include "engine/run_loop.h"
#include "engine/task_survey.h"

namespace tiermix {
namespace {

using namespace std::chrono_literals;
using Phase = RunStatus::Phase;

std::unique_ptr<DeadLetterFile> OpenDeadLetters(const JobOptions& options) {
  const Destination& place = options.output.dead_letter;
  if (place.kind == Destination::Kind::kTopic) return nullptr;
  return std::make_unique<DeadLetterFile>(
      place.name, fmt::format("{}-{}", options.name, options.shape.share.task));
}

Lookups* LookupsFor(const JobOptions& options, const RunHooks& hooks) {
  return hooks.lookups ? hooks.lookups(options.shape.share.task) : nullptr;
}

// Returns false if stopped first.
bool AwaitOrdersToHold(Environment& environment, Workspace& workspace, Reporter& reporter,
                       const std::stop_token& stop) {
  constexpr Duration kFollowEvery = 1s;
  const Clock& clock = environment.clock();
  std::unique_ptr<JournalReader> journal;
  Duration next_read{};
  Duration next_checkpoint{};
  uint64_t checkpointed_revision = 0;
  const auto checkpoint = [&] {
    if (workspace.task().revision() == checkpointed_revision) return;
    workspace.CheckpointNow();
    checkpointed_revision = workspace.task().revision();
    next_checkpoint = clock.Uptime() + environment.options().state.checkpoint_every;
  };
  for (; !stop.stop_requested(); environment.Sleep(journal ? 20ms : 2ms)) {
    const Orders orders = environment.orders();
    if (orders.duty == Orders::Duty::kHold && !orders.seat_lost.stop_requested()) return true;
    const Phase phase = orders.duty == Orders::Duty::kFollow ? Phase::kStandby : Phase::kConnecting;
    if (reporter.status().phase != phase) reporter.Enter(phase);
    if (phase != Phase::kStandby || clock.Uptime() < next_read) continue;

    if (!journal) journal = environment.OpenJournal();
    Follow(environment, workspace, *journal);
    next_read = clock.Uptime() + kFollowEvery;
    if (clock.Uptime() >= next_checkpoint) checkpoint();
    Survey(workspace.task(), reporter.status());
    reporter.Enter(phase);
  }
  checkpoint();
  return false;
}

void HoldAndPublish(Environment& environment, Workspace& workspace, Reporter& reporter,
                    const RunHooks& hooks) {
  const std::stop_token& stop = hooks.stop;
  const JobOptions& options = environment.options();
  reporter.status().stopped = true;
  if (!AwaitOrdersToHold(environment, workspace, reporter, stop)) return;
  reporter.Enter(Phase::kConnecting);
  const auto log = environment.AcquireLog(stop);
  if (!log) return;
  reporter.Enter(Phase::kRecovering);
  const auto dead_letters = OpenDeadLetters(options);
  Publisher publisher(environment, workspace,
                      {.log = log.get(),
                       .dead_letters = dead_letters.get(),
                       .lookups = LookupsFor(options, hooks)});
  Recover(environment, workspace, publisher);
  spdlog::info("Publishing to {} as \"{}\", with state in {}", options.output.target.ToString(),
               options.name, workspace.path().string());
  RunLoop(environment, workspace, publisher, reporter, stop).Run();
  workspace.task().lineage().set_closed(true);
  workspace.CheckpointNow();
  if (dead_letters) dead_letters->Finish();
}

}  // namespace

RunStatus RunWithJournal(Environment& environment, Workspace& workspace, const RunHooks& hooks) {
  Reporter reporter(environment.options(), environment.clock(), hooks.on_status);

  for (;;) {
    try {
      HoldAndPublish(environment, workspace, reporter, hooks);
      return reporter.status();
    } catch (const Interrupted& cause) {
      spdlog::warn("{} Nothing is lost: {}.", cause.what(),
                   hooks.stop.stop_requested() ? "the next start recovers" : "recovering");
      reporter.NoteInterruption(cause.what());
    }
    reporter.status().stopped = true;
    if (hooks.stop.stop_requested()) return reporter.status();
    workspace.Reopen();
    environment.Sleep(500ms);
  }
}

RunStatus RunLocally(Environment& environment, Workspace& workspace, TableOutput* output,
                     const RunHooks& hooks) {
  const JobOptions& options = environment.options();
  Task& task = workspace.task();
  const bool changes = output != nullptr && options.output.emit == Emit::kChanges;
  if (changes) NoteOwedChanges(task);
  PrepareForLocalRun(workspace);
  const bool owed = changes && task.state().progress.rows_due();
  const bool to_file = options.output.target.kind == Destination::Kind::kFile;
  if (owed) {
    WriteOwedChanges(task, *output);
  } else if (changes && to_file && options.ingest.endless()) {
    output->WriteAll(task);  // A daemon's file starts anew with each process.
  }

  const auto dead_letters = output != nullptr ? OpenDeadLetters(options) : nullptr;
  Publisher publisher(environment, workspace,
                      {.changes = changes ? &output->writer() : nullptr,
                       .dead_letters = dead_letters.get(),
                       .lookups = LookupsFor(options, hooks)});
  Reporter reporter(options, environment.clock(), hooks.on_status);
  RunLoop(environment, workspace, publisher, reporter, hooks.stop).Run();

  RunStatus& status = reporter.status();
  status.phase = Phase::kWritingRows;
  reporter.Report();
  workspace.AwaitCheckpoint();
  const bool table_due = output != nullptr && !changes && !status.stopped;
  // A table that nobody sees yet goes first, so the disk takes it in while the checkpoint is made.
  const bool table_first = table_due && output->writer().hidden_until_finished();
  if (table_first) status.rows = output->WriteAll(task);
  // A run that changed nothing leaves the state as it was, in step with its journal if it has one.
  const bool is_new = task.state().progress.checkpoint_time() == 0;
  if (!workspace.temporary() && (task.revision() != 0 || is_new || owed)) workspace.CheckpointNow();
  // What a topic holds is compared in memory, where only a checkpoint can make room.
  const bool to_topic = options.output.target.kind == Destination::Kind::kTopic;
  if (table_due && to_topic && workspace.NeedsCheckpointSoon()) workspace.CheckpointNow();
  if (table_due && !table_first) status.rows = output->WriteAll(task);
  if (table_due || changes) output->writer().Finish();
  if (dead_letters && !(workspace.temporary() && status.stopped)) dead_letters->Finish();
  return status;
}

}  // namespace tiermix
