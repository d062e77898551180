#pragma once

#include <cstddef>
#include <cstdint>
#include <stop_token>
#include <string>

namespace tiermix {

// What ties the journals and parcels of a job's tasks together. The first task's journal says it.
struct Split {
  uint64_t origin = 0;
  uint32_t generation = 0;
};

// What a process wants of one of its tasks.
struct Orders {
  enum class Duty : uint8_t {
    kWait,
    kFollow,  // Another process holds the task. Keep up with its journal.
    kHold,
  };

  Duty duty = Duty::kWait;
  Split split;  // Unless it waits, or leads.

  // For a holder.
  std::string seat_id;
  std::stop_token seat_lost;
  bool finish = false;  // With --until-end: every task has read all that it is going to.

  size_t running = 1;  // The tasks that share the process's memory.
};

}  // namespace tiermix
