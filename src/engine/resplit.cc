#include "engine/resplit.h"

#include <spdlog/spdlog.h>

#include <deque>
#include <thread>

#include "base/errors.h"
#include "engine/instance.h"
#include "engine/journal_replay.h"
#include "engine/recovery.h"
#include "engine/stored_state.h"
#include "engine/stored_tasks.h"
#include "engine/task_runner.h"
#include "ingest/job_bookmarks.h"
#include "operators/settings.h"
#include "sink/membership.h"
#include "sink/topics.h"
#include "state/task_folders.h"

namespace tiermix {
namespace {

namespace fs = std::filesystem;
using Standing = Membership::Standing;

class Resplitter {
 public:
  Resplitter(const JobOptions& options, std::stop_token stop)
      : options_(options),
        stop_(std::move(stop)),
        drafts_(ResplitFolder(options.state.dir)),
        root_(std::in_place, options.state.dir),
        admin_(options.kafka),
        lead_(FindLeadEntry(admin_, options.name)),
        old_(OldJob()),
        seat_(admin_, {.client = options.kafka,
                       .name = options.name,
                       .tasks = old_.tasks,
                       .instance_id = fmt::format("resplit-{:x}", NewName()),
                       .settings = {{"the command", "resplit"}}}) {}

  int64_t Run() {
    spdlog::info("Re-splitting {:?} from {} tasks to {}", options_.name, old_.tasks,
                 options_.tasks);
    TakeEveryTask();
    lead_ ? Drain() : MarkBackfill();
    fs::remove_all(drafts_);
    JobOptions drafted = options_;
    drafted.state.dir = drafts_;
    const Orders orders{.duty = Orders::Duty::kHold,
                        .seat_id = seat_.seat_id(),
                        .seat_lost = seat_.lost(),
                        .running = options_.tasks};
    for (uint32_t task = 0; task < options_.tasks; ++task)
      new_.emplace_back(drafted.For({task, options_.tasks}), orders);
    for (uint32_t task = 0; task < old_.tasks; ++task) Deal({task, old_.tasks});

    int64_t trades = 0;
    for (; !new_.empty(); new_.pop_back()) {
      trades += new_.back().task().stats().live_trades;
      Publish(new_.back());
    }
    ReplaceFolders();
    return trades;
  }

 private:
  // As it runs to drain: to its end, with no sources.
  JobOptions OldJob() const {
    if (!lead_ && !IsUnpublishedBackfill(options_.state.dir)) {
      throw UsageError(
          "There is no job {:?} at {:?}, and no backfill in {}. Give `resplit` the job's settings. "
          "A new "
          "job needs no re-split: set cluster.tasks, and run it.",
          options_.name, options_.kafka.brokers, options_.state.dir.string());
    }
    JobOptions old = options_;
    old.ingest = {.until_end = true};
    old.tasks = lead_ ? ToShape(lead_->settings()).share.tasks : 1;
    if (old.tasks == options_.tasks) {
      throw UsageError("The job {:?} has {} tasks already. Give --tasks another number.",
                       options_.name, old.tasks);
    }
    if (proto::Lineage published = lead_ ? lead_->lineage() : proto::Lineage();
        lead_ && NoteOutput(options_, published)) {
      throw UsageError(
          "The job {:?} publishes to kafka:{} with other settings than these: the topic, format, "
          "levels or window "
          "differ. Give `resplit` the job's own.",
          options_.name, lead_->lineage().output_topic());
    }
    return old;
  }

  // The seat keeps the job's own processes out to the end, since their settings differ.
  void TakeEveryTask() {
    for (seat_.Poll(); seat_.standing() != Standing::kHolder; seat_.Poll()) {
      CheckNotStopped();
      if (seat_.standing() == Standing::kSpare) break;
      if (seat_.standing() == Standing::kMayJoin) {
        const Share widest{0, std::max(old_.tasks, options_.tasks)};
        PrepareJournalTopic(admin_, JournalTopic(options_.name), options_.For(widest).shape);
        seat_.Join();
      }
      std::this_thread::sleep_for(std::chrono::milliseconds(5));
    }
    CheckAlone();
    // The job may have run until just now.
    const std::optional<proto::Closing> lead = FindLeadEntry(admin_, options_.name);
    if (lead.has_value() != lead_.has_value() ||
        (lead && lead->lineage().generation() != lead_->lineage().generation())) {
      throw Failure("The job {:?} was started or re-split meanwhile. Run this again.",
                    options_.name);
    }
  }

  void CheckAlone() {
    seat_.Poll();
    if (seat_.tasks().size() == old_.tasks) return;
    throw Failure(
        "Another process has a task of {:?}, so it is not re-split. Stop them all, and run this "
        "again.",
        options_.name);
  }

  void CheckNotStopped() const {
    if (stop_.stop_requested())
      throw Interrupted("Stopped before the re-split, so the job is as it was.");
  }

  void Drain() {
    root_.reset();
    RunInstance(old_, {.stop = stop_}, &seat_);
    CheckNotStopped();
    root_.emplace(options_.state.dir);
  }

  // So that, should this be killed after the switch, the job knows that it has taken it over.
  void MarkBackfill() {
    DropOtherSplits(old_, std::nullopt);
    root_.reset();
    {
      Environment environment(old_);
      Workspace backfill(environment, old_.state.dir);
      backfill.task().lineage().set_origin(origin_);
      backfill.task().lineage().set_ahead(false);
      backfill.CheckpointNow();
    }
    root_.emplace(options_.state.dir);
  }

  // A copy for the journal is all that a task holds, and a task replays only its own share of one.
  void Deal(Share share) {
    JobOptions own = old_.For(share);
    own.shape = StoredShape(own.state.dir).value();
    CheckCanBecome(ToSettings(own.shape), old_.For(share).shape);
    StoredState stored(own);
    Task& old = stored.task();
    bookmarks_.insert(old.state().bookmarks().begin(), old.state().bookmarks().end());
    TakeWindow(old);

    const auto pass_on = [&] {
      CheckNotStopped();
      proto::JournalPart part;
      for (const std::string& message : old.CloseEntry()) {
        part.ParseFromString(message);
        part.clear_bookmarks();
        for (OpenTask& heir : new_) {
          heir.task().ReplaySellers(part);
          heir.task().ReplayTrades(part);
          heir.workspace->MakeRoom();
        }
      }
    };
    old.StartJournal();
    for (size_t part = 0; part < Task::kSellerParts && share.leads(); ++part) {
      old.JournalSellers(part);
      pass_on();
    }
    old.JournalTrades(Limits().long_step, /*for_resplit=*/true, pass_on);
  }

  void TakeWindow(Task& old) {
    proto::Window window;
    old.parts().window.Save(window);
    if (old.shape().share.leads()) {
      first_window_ = window;
      for (OpenTask& heir : new_) heir.task().parts().window.Load(window);
    }
    // Only a midnight during the drain leaves the windows unequal.
    audit_due_ |= old.lineage().audit_due() || window.today() != first_window_.today();
    for (OpenTask& heir : new_) heir.task().parts().window.CatchUpWith(window);
  }

  void Publish(OpenTask& heir) {
    Task& task = heir.task();
    task.SetBookmarks(BookmarksFor(task.shape().share, bookmarks_));
    proto::Lineage& lineage = task.lineage();
    lineage.set_name(options_.name);
    lineage.set_origin(origin_);
    const proto::Lineage before = lead_.value_or(proto::Closing()).lineage();
    lineage.set_generation(before.generation() + 1);
    *lineage.mutable_trade_topics() = before.trade_topics();
    lineage.set_audit_due(audit_due_);

    CheckAlone();
    const std::unique_ptr<JobLog> log = heir.environment.AcquireLog(stop_);
    CheckNotStopped();
    Publisher publisher(heir.environment, *heir.workspace, {.log = log.get()});
    PublishResplit(heir.environment, *heir.workspace, publisher);
    lineage.set_closed(true);
    heir.workspace->CheckpointNow();
  }

  void ReplaceFolders() {
    const fs::path& root = options_.state.dir;
    StateFolder::DeleteStore(root);
    for (const Share share : TaskFoldersIn(root)) fs::remove_all(TaskFolder(root, share));
    const std::vector<Share> shares = TaskFoldersIn(drafts_);
    for (const Share share : shares)
      fs::rename(TaskFolder(drafts_, share), TaskFolder(root, share));
    if (shares.empty())
      fs::rename(StateFolder::StoreFolder(drafts_), StateFolder::StoreFolder(root));
    NoteCurrentTasks(root, shares);
    fs::remove_all(drafts_);
  }

  const JobOptions& options_;
  std::stop_token stop_;
  fs::path drafts_;
  std::optional<StateFolder> root_;
  kafka::Admin admin_;
  std::optional<proto::Closing> lead_;
  JobOptions old_;
  Membership seat_;
  uint64_t origin_ = lead_ ? lead_->lineage().origin() : NewName();
  bool audit_due_ = !lead_;
  Bookmarks bookmarks_;
  proto::Window first_window_;
  std::deque<OpenTask> new_;
};

}  // namespace

int64_t Resplit(const JobOptions& options, const std::stop_token& stop) {
  return Resplitter(options, stop).Run();
}

}  // namespace tiermix
