#include "engine/instance.h"

#include <fmt/ranges.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <thread>

#include "base/errors.h"
#include "engine/finish_line.h"
#include "engine/journal_replay.h"
#include "engine/shared_settings.h"
#include "engine/stored_tasks.h"
#include "engine/task_runner.h"
#include "ingest/open_input.h"
#include "operators/settings.h"
#include "sink/membership.h"
#include "sink/topics.h"
#include "state/task_folders.h"

namespace tiermix {
namespace {

using namespace std::chrono_literals;
using Standing = Membership::Standing;

class Instance {
 public:
  Instance(const JobOptions& options, const RunHooks& hooks, Membership* seat)
      : options_(options), hooks_(hooks), board_(hooks.on_status), membership_(seat) {
    // The state is locked before the broker is asked anything, and the sources are looked for
    // before the job's own topics are made.
    const StateFolder& folder =
        split() ? root_.emplace(options.state.dir) : Open(0).workspace().folder();
    RequireTopics(options.ingest, options.kafka,
                  split() ? Bookmarks() : runners_[0]->workspace().task().state().bookmarks());
    admin_.emplace(options.kafka);
    LookUpJob();
    if (split() && !options.ingest.endless()) finish_line_.emplace(options);
    if (membership_ == nullptr) {
      membership_ = &own_membership_.emplace(
          *admin_, Membership::Options{.client = options.kafka,
                                       .name = options.name,
                                       .tasks = options.tasks,
                                       .instance_id = folder.InstanceId(),
                                       .url = hooks.url,
                                       .settings = SharedSettings(options)});
    }
    if (!split()) runners_[0]->Start(hooks, board_);
  }

  ~Instance() {
    for (auto& [task, runner] : runners_) runner->RequestStop();
  }

  RunStatus Run() {
    while (!hooks_.stop.stop_requested() && !AllEnded()) {
      std::string trouble;
      try {
        Attend();
      } catch (const Interrupted& cause) {
        spdlog::warn("{} Nothing is lost: trying again.", trouble = cause.what());
      }
      Direct();
      board_.PostPlaces(Places(), trouble);
      Rest(/*troubled=*/!trouble.empty());
    }
    for (auto& [task, runner] : runners_) runner->Await();
    RunStatus status = board_.Sum();
    status.stopped |= runners_.empty();
    return status;
  }

 private:
  bool split() const { return options_.tasks > 1; }
  Share ShareOf(uint32_t task) const { return {task, options_.tasks}; }

  TaskRunner& Open(uint32_t task) {
    auto runner = std::make_unique<TaskRunner>(options_.For(ShareOf(task)), runners_.size() + 1);
    return *(runners_[task] = std::move(runner));
  }

  // Checks that the job is split as this process has been told, and makes its journal if it is new.
  void LookUpJob() {
    const std::optional<proto::Closing> lead = FindLeadEntry(*admin_, options_.name);
    if (lead) {
      if (const uint32_t tasks = ToShape(lead->settings()).share.tasks; tasks != options_.tasks) {
        throw UsageError(
            "cluster.tasks is {0}, but the job {1:?} has {2}. Set it to {2}, or stop the job and "
            "run `tiermix resplit --tasks {0}` with its settings.",
            options_.tasks, options_.name, tasks);
      }
      known_split_ = {lead->lineage().origin(), lead->lineage().generation()};
    }
    DropOtherSplits(options_, known_split_);
    // The group deals out its partitions. One that has entries is checked as each task is acquired.
    const std::string journal = JournalTopic(options_.name);
    if (!lead && (looked_up_ == Duration() || !admin_->Exists(journal))) {
      PrepareJournalTopic(*admin_, journal, options_.For(ShareOf(0)).shape);
    }
    looked_up_ = Clock().Uptime();
  }

  // All that asks the broker.
  void Attend() {
    const Standing before = membership_->standing();
    const std::vector<uint32_t> held = membership_->tasks();
    membership_->Poll();
    const Standing standing = membership_->standing();
    // The other tasks of a new job wait for the first to begin it.
    const bool unknown = split() && !known_split_ && standing != Standing::kWaiting;
    if ((unknown || standing == Standing::kMayJoin) && Clock().Uptime() > looked_up_ + 50ms)
      LookUpJob();
    if (standing == Standing::kMayJoin) membership_->Join();

    if (standing == Standing::kSpare && before != standing) {
      spdlog::info(
          "Another process on {:?} holds {} of {:?}. This one follows the journal, waiting to take "
          "over when that stops. A separate job needs a name of its own.",
          membership_->others().front().host, split() ? "a task" : "the task", options_.name);
    }
    if (split() && standing == Standing::kHolder && membership_->tasks() != held) {
      spdlog::info("Holding these of the job's {} tasks: {}", options_.tasks,
                   fmt::join(membership_->tasks(), ", "));
    }
    if (finish_line_ && !finish_ && standing == Standing::kHolder &&
        membership_->tasks() == current_ && board_.Sum().drained) {
      finish_ = finish_line_->Crossed();
    }
  }

  // While the group makes up its mind, the tasks that are open stay so.
  std::vector<uint32_t> Wanted() const {
    if (split() && membership_->standing() == Standing::kHolder) return membership_->tasks();
    if (split() && membership_->standing() != Standing::kSpare) return current_;
    std::vector<uint32_t> all(options_.tasks);
    std::iota(all.begin(), all.end(), 0);
    return all;
  }

  // Starts and stops tasks, and gives the others their orders.
  void Direct() {
    const std::vector<uint32_t> wanted = Wanted();
    std::erase_if(runners_, [&](const auto& entry) {
      const auto& [task, runner] = entry;
      if (std::ranges::count(wanted, task) == 0) runner->RequestStop();
      const bool gone = runner->Ended() && runner->stopping() && !hooks_.stop.stop_requested();
      if (gone) board_.Remove(task);
      return gone;
    });
    for (const uint32_t task : wanted) {
      if (!runners_.contains(task)) Open(task).Start(hooks_, board_);
    }
    for (auto& [task, runner] : runners_) {
      if (!runner->stopping()) runner->Give(OrdersFor(task));
    }
    if (std::exchange(current_, wanted) == wanted || !split()) return;
    std::vector<Share> shares;
    std::ranges::transform(wanted, std::back_inserter(shares),
                           std::bind_front(&Instance::ShareOf, this));
    NoteCurrentTasks(options_.state.dir, shares);
  }

  Orders OrdersFor(uint32_t task) const {
    Orders orders{.split = known_split_.value_or(Split()),
                  .seat_id = membership_->seat_id(),
                  .seat_lost = membership_->lost(),
                  .finish = finish_,
                  .running = runners_.size()};
    if (!known_split_ && task != 0) return orders;
    if (membership_->standing() == Standing::kHolder) orders.duty = Orders::Duty::kHold;
    if (membership_->standing() == Standing::kSpare) orders.duty = Orders::Duty::kFollow;
    return orders;
  }

  void Rest(bool troubled) const {
    const Standing standing = membership_->standing();
    if (standing == Standing::kHolder && !split()) {
      runners_.at(0)->Ended(500ms);  // The task hears of a lost seat by itself.
    } else {
      std::this_thread::sleep_for(troubled ? 500ms : standing == Standing::kWaiting ? 3ms : 20ms);
    }
  }

  bool AllEnded() const {
    return !runners_.empty() && std::ranges::all_of(runners_, [](const auto& entry) {
      return !entry.second->stopping() && entry.second->Ended();
    });
  }

  std::vector<TaskPlace> Places() const {
    std::vector<TaskPlace> places(options_.tasks);
    const auto place = [&](const Member& member, bool here) {
      for (const uint32_t task : member.tasks) places[task] = {member.host, member.url, here};
    };
    for (const Member& other : membership_->others()) place(other, false);
    place(membership_->self(), true);
    return places;
  }

  const JobOptions& options_;
  const RunHooks& hooks_;
  StatusBoard board_;
  std::optional<StateFolder> root_;  // If split. Otherwise it is the task's.
  std::optional<kafka::Admin> admin_;
  std::optional<Membership> own_membership_;
  Membership* membership_;
  std::optional<Split> known_split_;
  Duration looked_up_{};
  std::optional<FinishLine> finish_line_;
  bool finish_ = false;
  std::vector<uint32_t> current_;  // The tasks last wanted.
  // Last, so they end while the seat is held.
  std::map<uint32_t, std::unique_ptr<TaskRunner>> runners_;
};

}  // namespace

RunStatus RunInstance(const JobOptions& options, const RunHooks& hooks, Membership* seat) {
  return Instance(options, hooks, seat).Run();
}

}  // namespace tiermix
