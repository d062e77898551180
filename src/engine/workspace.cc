#include "engine/workspace.h"

#include <spdlog/spdlog.h>

#include "operators/walk.h"
#include "state/snapshot.h"

namespace tiermix {
namespace {

using Mode = Checkpoint::Mode;

// Shares of Limits::table_bytes. The room above the second is for frozen state.
constexpr double kPrepareAt = 0.45;
constexpr double kCheckpointAt = 0.7;
constexpr double kEvictAt = 0.9;
constexpr double kEvictBy = 0.02;

size_t PartOf(const Limits& limits, double share) {
  return static_cast<size_t>(static_cast<double>(limits.table_bytes) * share);
}

}  // namespace

Workspace::Workspace(Environment& environment, const std::filesystem::path& folder)
    : environment_(environment),
      temporary_(folder.empty() ? std::make_optional<TempFolder>() : std::nullopt),
      path_(temporary_ ? temporary_->path() : folder),
      folder_(path_),
      workers_(environment.options().threads) {
  Reopen();
}

void Workspace::Close() {
  installing_.reset();
  task_.reset();
  store_.reset();
}

void Workspace::Reopen() {
  Close();
  store_ = std::make_unique<Store>(path_, Store::Access::kWrite,
                                   environment_.limits().block_cache_bytes);
  const JobOptions& options = environment_.options();
  task_ = std::make_unique<Task>(options.shape, options.join, *store_, workers_);
}

void Workspace::Wipe() {
  AwaitCheckpoint();
  Close();
  StateFolder::DeleteStore(path_);
  Reopen();
}

void Workspace::Restore(const std::filesystem::path& snapshot) {
  AwaitCheckpoint();
  Close();
  RestoreSnapshot(snapshot, folder_);
  Reopen();
}

void Workspace::PrepareToPublish() { task_->state().ExpectCheckpoints(Mode::kBesideWork); }

std::unique_ptr<Checkpoint> Workspace::Freeze(Mode mode) {
  AwaitCheckpoint();
  task_->state().progress.set_checkpoint_time(
      environment_.clock().Now().time_since_epoch().count());
  return task_->Freeze(mode);
}

void Workspace::Install(std::unique_ptr<Checkpoint> checkpoint, Priority priority) {
  installing_ = environment_.Start(
      priority, [this, priority, frozen = std::shared_ptr(std::move(checkpoint))] {
        // The pool's threads serve the run loop too, so they cannot be given a low priority.
        std::move(*frozen).Install(*store_,
                                   Workers(priority == Priority::kLow ? 1 : workers_.threads()));
      });
}

void Workspace::CheckpointNow() {
  Install(Freeze(Mode::kInPlace));
  AwaitCheckpoint();
}

void Workspace::PollCheckpoint() {
  if (installing_ && installing_->Done()) AwaitCheckpoint();
}

void Workspace::AwaitCheckpoint() {
  if (!installing_) return;
  std::exchange(installing_, nullptr)->Wait();
  task_->state().Thaw();
  ++checkpoints_;
}

size_t Workspace::EvictAt() const {
  const Limits limits = environment_.limits();
  const bool in_place = task_->state().expected_mode() == Mode::kInPlace;
  return PartOf(limits, kEvictAt) + (in_place ? limits.lent_bytes : 0);
}

bool Workspace::NeedsCheckpoint() const {
  const State::Memory memory = task_->memory();
  if (memory.unwritten <= PartOf(environment_.limits(), kCheckpointAt)) return false;
  // Each rewrites most sellers and totals, so one that needs no room is put off to the last.
  return task_->state().expected_mode() == Mode::kBesideWork || memory.total > EvictAt();
}

bool Workspace::NeedsCheckpointSoon() const {
  return task_->memory().unwritten > PartOf(environment_.limits(), kPrepareAt);
}

bool Workspace::OverBudget() const {
  return task_->memory().total > environment_.limits().table_bytes;
}

void Workspace::Trim() {
  PollCheckpoint();
  task_->state().DropLitter();
  if (task_->memory().total <= EvictAt()) return;
  if (OverBudget()) AwaitCheckpoint();
  if (!task_->state().frozen()) task_->EvictTo(EvictAt() - PartOf(environment_.limits(), kEvictBy));
}

void Workspace::MakeRoom() {
  if (NeedsCheckpoint()) CheckpointNow();
  Trim();
}

void Workspace::CountPostings(Join::Effect effect) {
  Batch batch;
  for (Walk walk(task_->parts()); walk.cursor();) {
    walk.Step(environment_.limits().long_step, batch);
    task_->Count(batch, effect);
    MakeRoom();
  }
}

void Workspace::RecountIfDue() {
  proto::Progress& progress = task_->state().progress;
  if (!progress.recounting()) return;
  spdlog::info("Recounting the totals from {} stored trades", task_->stats().live_trades);
  CheckpointNow();  // So that a recount that is cut short begins again.
  task_->state().ClearTotals();
  CountPostings(Join::Effect::kRecount);
  progress.set_recounting(false);
  CheckpointNow();
}

}  // namespace tiermix
