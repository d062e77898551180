#pragma once

#include <memory>
#include <optional>
#include <stop_token>

#include "engine/errand_runner.h"
#include "engine/lag_meter.h"
#include "engine/publisher.h"
#include "engine/reporter.h"
#include "engine/snapshot_schedule.h"
#include "model/calendar.h"

namespace tiermix {

// Takes turns at reading a batch, stepping sweeps and flushing, until the input has ended and the
// sweeps are done, or until stopped. Files and topics both run through it.
class RunLoop {
 public:
  RunLoop(Environment& environment, Workspace& workspace, Publisher& publisher, Reporter& reporter,
          std::stop_token stop);

  // Returns with all that was applied committed, but not checkpointed.
  void Run();

 private:
  using Status = Input::Status;

  Today ReadClock();
  void CheckClock(Day day);
  std::optional<Instant> BrokerTime(Day day);
  Duration TimeToWait();
  void Ingest(Duration wait);
  void EndSellerTable();
  bool MaySweep() const;
  void Sweep(Duration spent_on_input);
  void FlushIfDue();
  void CheckpointInPlace();
  bool CheckpointIsDue() const;
  void NoteCheckpoint();
  void Flush(std::optional<Priority> checkpoint = std::nullopt);
  RunStatus::Phase phase() const;
  void Report(RunStatus::Phase phase);

  bool streaming() const;
  bool replaces_sellers() const;
  bool has_news() const;
  bool full() const;
  Duration Now() const { return environment_.clock().Uptime(); }

  Environment& environment_;
  const JobOptions& options_;
  Workspace& workspace_;
  Task& task_;
  Publisher& publisher_;
  Reporter& reporter_;
  std::stop_token stop_;
  std::unique_ptr<Input> input_;
  Calendar calendar_;
  StepSizer live_step_;
  std::optional<SnapshotSchedule> snapshots_;
  std::optional<ErrandRunner> errands_;
  std::vector<TopicOffset> first_offsets_;
  LagMeter lag_;

  Batch batch_;
  Status status_ = Status::kLoadingSellers;
  std::optional<Day> machine_day_;
  const Instant began_ = environment_.clock().Now();
  bool sellers_replaced_ = false;
  Duration last_flush_;
  Duration last_checkpoint_;
  uint64_t flushed_revision_;
  uint64_t checkpointed_revision_;
  // Since the last flush.
  size_t swept_rows_ = 0;
  std::optional<Duration> first_read_at_;
};

}  // namespace tiermix
