#include "engine/recovery.h"

#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include <random>

#include "base/errors.h"
#include "engine/journal_replay.h"
#include "model/calendar.h"
#include "state/snapshot.h"

namespace tiermix {
namespace {

// With no state to go by, only its topics tell a job that lost its disk from a new job that was
// left with the same name.
void CheckSameJob(const proto::Lineage& journaled, const JobOptions& options) {
  const StreamOptions& trades = options.ingest.trades;
  const auto& followed = journaled.trade_topics();
  const bool other_trades = trades.has_topic() && !followed.empty() &&
                            std::ranges::find_first_of(followed, trades.sources) == followed.end();
  if (!other_trades && journaled.output_topic() == options.output.target.name) return;
  throw UsageError(
      "This cluster already has a job \"{}\", which takes trades from {} and publishes to "
      "kafka:{}. Give this job a name of its own (--set name=...), or those topics to take that "
      "one over.",
      options.name, followed.empty() ? "files" : fmt::to_string(fmt::join(followed, ", ")),
      journaled.output_topic());
}

// Decides between following the journal (true) and starting it anew from the state (false).
bool JournalLeads(const std::optional<proto::Closing>& last, Workspace& workspace,
                  const JobOptions& options, Split split) {
  const std::string& name = options.name;
  Task& task = workspace.task();
  const proto::Lineage& own = task.lineage();
  const std::string folder = workspace.path();
  const bool rebuilding = task.state().progress.rebuilding();
  if (last && (task.blank() || rebuilding)) {
    if (own.origin() != last->lineage().origin()) CheckSameJob(last->lineage(), options);
    return true;
  }
  if (last && (own.name() != name || own.origin() != last->lineage().origin())) {
    throw UsageError(
        "The job \"{0}\" has a journal on this cluster, but the state in {1} did not come from it. "
        "Give this job another name (--set name=...), or move {1} aside to take that one over.",
        name, folder);
  }

  const bool same_epoch = last && own.epoch() == last->lineage().epoch();
  const bool journal_lost = !last || (same_epoch && last->lineage().sequence() < own.sequence());
  if (journal_lost && !options.shape.share.whole() && (!task.blank() || split.generation != 0)) {
    throw Failure(
        "The journal of \"{}\" lacks entries of task {}: the topic was probably deleted. Check "
        "name and kafka.brokers. The tasks' states fit together only through their journals, so "
        "otherwise load the sources again, under a new name and into a new --state.",
        name, options.shape.share.task);
  }
  if (journal_lost && rebuilding) {
    throw Failure("The state in {} is half rebuilt, and its journal is gone. Move it aside.",
                  folder);
  }
  if (journal_lost && own.name() == name && !own.closed() && !own.ahead() && !task.blank()) {
    throw Failure(
        "The journal of \"{}\" has lost entries that the state in {} depends on: the topic was "
        "probably deleted. Check kafka.brokers. To go on from the state's last checkpoint, start "
        "the job under another name (--set name=...); some rows may go back until it catches up.",
        name, folder);
  }
  if (journal_lost) return false;
  if (!own.ahead()) return true;
  if (last->only_copy() || (same_epoch && last->lineage().sequence() == own.sequence()))
    return false;
  throw Failure(
      "The state in {0} took in files while the job \"{1}\" went on elsewhere, so each has what "
      "the other lacks. Move {0} aside to follow the job, and then add those files again.",
      folder, name);
}

// Opens a new epoch with a copy of all the state, so that the journal alone can rebuild it. A copy
// that is cut short counts for nothing, and the next start makes another. It is `replaceable` if
// the state that it came from still has all that it holds.
void CopyStateToJournal(Environment& environment, Workspace& workspace, Publisher& publisher,
                        bool replaceable) {
  Task& task = workspace.task();
  proto::Lineage& lineage = task.lineage();
  lineage.set_ahead(true);
  lineage.set_closed(false);
  workspace.CheckpointNow();
  if (!task.blank()) spdlog::info("Copying {} trades to the journal", task.stats().live_trades);

  lineage.set_epoch(NewName());
  lineage.set_sequence(0);
  const Calendar calendar(task.shape().timezone);
  lineage.set_rotation_day(Number(calendar.DayOf(environment.clock().Now())));
  lineage.set_rotation_due(lineage.rotation_done());

  proto::Closing closing;
  closing.set_only_copy(replaceable);
  closing.set_copying(true);
  const auto flush_if_full = [&] {
    if (publisher.entry_bytes() >= environment.limits().entry_bytes / 4) {
      publisher.Start({.closing = closing});
    }
  };
  for (size_t part = 0; part < Task::kSellerParts; ++part) {
    task.JournalSellers(part);
    flush_if_full();
  }
  task.JournalTrades(environment.limits().long_step, /*for_resplit=*/false, flush_if_full);

  lineage.set_ahead(false);

  NoteOutput(environment.options(), lineage);
  closing.set_copying(false);
  publisher.Start({.checkpoint = Priority::kNormal, .closing = closing});
  publisher.Await();
  workspace.AwaitCheckpoint();
}

std::optional<proto::Closing> LastEntry(Environment& environment, JournalReader& journal) {
  if (environment.options().shape.share.leads()) return FindLastEntry(journal);
  return FindLastEntry(journal, {.split = environment.orders().split});
}

bool IsOnTheWayTo(const proto::Closing& last, const proto::Progress& progress) {
  const proto::Lineage& lineage = progress.lineage();
  return lineage.epoch() == last.lineage().epoch() && !lineage.ahead() && !progress.rebuilding() &&
         lineage.sequence() <= last.lineage().sequence();
}

// Returns whether it did. A snapshot only saves time, so one that is unfit is passed over.
bool RestoreNewerSnapshot(const proto::Closing& last, Environment& environment,
                          Workspace& workspace) {
  const proto::Progress& own = workspace.task().state().progress;
  const uint64_t reached = IsOnTheWayTo(last, own) ? own.lineage().sequence() : 0;
  const bool warm = workspace.task().revision() != 0;
  if (warm || reached == last.lineage().sequence()) return false;
  const std::vector<SnapshotInfo> snapshots = ListSnapshots(environment.options().snapshot.dir);
  if (snapshots.empty()) return false;
  const std::filesystem::path& newest = snapshots.back().path;
  try {
    const proto::Progress saved = ReadProgress(Store(newest, Store::Access::kRead, 0)).value();
    if (!IsOnTheWayTo(last, saved) || saved.lineage().sequence() <= reached) return false;
    CheckSnapshot(newest);
  } catch (const Failure& unfit) {
    spdlog::warn("Going on without the snapshot {}. {}", newest.string(), unfit.what());
    return false;
  }
  spdlog::info("Restoring the snapshot {}, which is newer than the state", newest.string());
  workspace.Restore(newest);
  return true;
}

// From the state, a snapshot or nothing, whichever is newest. Returns false if from the state.
bool CatchUp(const proto::Closing& last, JournalReader& journal, Environment& environment,
             Workspace& workspace) {
  const JobOptions& options = environment.options();
  const bool restored = RestoreNewerSnapshot(last, environment, workspace);
  const Calendar calendar(options.shape.timezone);
  const Day first_day = calendar.DayOf(environment.clock().Now()) - options.shape.window_days + 1;
  const Instant expiring_before =
      options.clock == WindowClock::kWall ? calendar.StartOf(first_day) : Instant();
  return ReplayTo(last, journal, workspace, expiring_before) || restored;
}

// A state that has never had this job's journal takes its name.
void JoinJob(Environment& environment, proto::Lineage& lineage) {
  const JobOptions& options = environment.options();
  const bool leads = options.shape.share.leads();
  if (leads && lineage.name() == options.name) return;
  const Split split = leads ? Split{NewName()} : environment.orders().split;
  lineage.Clear();
  lineage.set_name(options.name);
  lineage.set_origin(split.origin);
  lineage.set_generation(split.generation);
}

}  // namespace

uint64_t NewName() {
  std::random_device random;
  return (uint64_t{random()} << 32 | random()) | 1;
}

bool NoteOutput(const JobOptions& options, proto::Lineage& lineage) {
  const std::string layout =
      fmt::format("format {}, {} days, {}", static_cast<int>(options.output.ResolvedFormat()),
                  options.shape.window_days, fmt::join(options.shape.levels.labels(), ","));
  const bool changed =
      lineage.output_topic() != options.output.target.name || lineage.output_layout() != layout;
  lineage.set_output_topic(options.output.target.name);
  lineage.set_output_layout(layout);
  if (options.ingest.trades.has_topic()) lineage.clear_trade_topics();
  for (const std::string& source : options.ingest.trades.sources) {
    if (IsTopic(source)) lineage.add_trade_topics(source);
  }
  return changed;
}

void Recover(Environment& environment, Workspace& workspace, Publisher& publisher) {
  const JobOptions& options = environment.options();
  JobLog& log = *publisher.sinks().log;
  const std::optional<proto::Closing> last = LastEntry(environment, log);
  const bool journal_leads = JournalLeads(last, workspace, options, environment.orders().split);
  if (journal_leads) {
    const proto::Progress& own = workspace.task().state().progress;
    if (IsOnTheWayTo(*last, own) && own.lineage().sequence() < last->lineage().sequence()) {
      spdlog::info("Applying {} journal entries",
                   last->lineage().sequence() - own.lineage().sequence());
    }
    // Whatever befell the disk may have befallen the rows. A task that only moves has no such
    // cause.
    if (CatchUp(*last, log, environment, workspace) && options.shape.share.whole()) {
      workspace.task().lineage().set_audit_due(true);
    }
  }
  workspace.RecountIfDue();

  Task& task = workspace.task();
  proto::Lineage& lineage = task.lineage();
  task.StartJournal();
  if (!journal_leads) JoinJob(environment, lineage);
  // The topic may have been deleted, and so made anew.
  const bool no_rows = log.OutputIsEmpty();
  const bool same_topic = !no_rows && lineage.output_topic() == options.output.target.name;
  lineage.set_output_partitions(log.SpreadRows(same_topic ? lineage.output_partitions() : 0));
  if (!journal_leads) {
    lineage.set_audit_due(!task.blank() || !no_rows);
    return CopyStateToJournal(environment, workspace, publisher, /*replaceable=*/true);
  }
  if (NoteOutput(options, lineage) || (!task.blank() && no_rows)) lineage.set_audit_due(true);
  lineage.set_closed(false);
  workspace.CheckpointNow();
}

void Follow(Environment& environment, Workspace& workspace, JournalReader& journal) {
  const std::optional<proto::Closing> last = LastEntry(environment, journal);
  if (!last) return;
  Task& task = workspace.task();
  proto::Lineage& own = task.lineage();
  if (own.origin() != last->lineage().origin()) {
    if (!task.blank() && !task.state().progress.rebuilding()) return;
    CheckSameJob(last->lineage(), environment.options());
  }
  if (own.ahead() && !task.blank()) return;
  if (own.epoch() == last->lineage().epoch() && own.sequence() >= last->lineage().sequence())
    return;
  own.set_audit_due(false);  // The holder's entries say whether one still is.
  CatchUp(*last, journal, environment, workspace);
}

void PublishResplit(Environment& environment, Workspace& workspace, Publisher& publisher) {
  workspace.task().StartJournal();
  CopyStateToJournal(environment, workspace, publisher, /*replaceable=*/false);
}

void PrepareForLocalRun(Workspace& workspace) {
  proto::Lineage& lineage = workspace.task().lineage();
  const bool journaled = !lineage.name().empty();
  if (workspace.task().state().progress.rebuilding() ||
      (journaled && !lineage.closed() && !lineage.ahead())) {
    throw UsageError(
        "The state in {} belongs to a Kafka job that did not stop cleanly, so its journal may be "
        "ahead of it. Run that job once with --until-end, or give this run the job's output topic. "
        "`tiermix export` reads the state as it is.",
        workspace.path().string());
  }
  workspace.RecountIfDue();
  lineage.set_ahead(lineage.origin() != 0);
}

}  // namespace tiermix
