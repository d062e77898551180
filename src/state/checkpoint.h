#pragma once

#include <memory>

#include "base/workers.h"
#include "state/posting_buffer.h"
#include "state/run.h"
#include "state/store.h"
#include "tiermix/state.pb.h"

namespace tiermix {

// All that changed since the last checkpoint, frozen, so that any thread can write it.
struct Checkpoint {
  enum class Mode : uint8_t {
    kBesideWork,  // It is a copy, and the task may go on.
    kInPlace,     // The task waits, and so it takes next to no memory.
  };

  static constexpr std::string_view kProgressKey = "progress";

  // Sorts it into files and adds them to the store in one atomic step.
  void Install(Store& store, const Workers& workers) &&;

  Mode mode{};
  proto::Progress progress;
  Run bookmarks;
  PerShard<PendingRun> sellers;
  PerShard<PendingRun> totals;
  PerShard<PendingRun> trade_ids;
  Day expired_earlier{};  // The window's expired_before, at the checkpoint before this one.
  std::shared_ptr<PostingBuffer> postings;
};

}  // namespace tiermix
