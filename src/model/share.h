#pragma once

#include <cstdint>

#include "model/id.h"

namespace tiermix {

// One task's part of a job: some of the buyers, of the trade ids and of the trade partitions.
struct Share {
  static constexpr uint32_t kMaxTasks = 64;

  bool whole() const { return tasks == 1; }
  // The first task also reads the files and the sellers, for all.
  bool leads() const { return task == 0; }

  // The hash is stirred, so that each task's ids still spread over all its shards. Stored state
  // depends on this, so it is frozen.
  uint32_t TaskOf(const Id& id) const {
    return static_cast<uint32_t>(uint64_t{id.hash() * 0x9E3779B1U} * tasks >> 32);
  }
  bool Has(const Id& id) const { return TaskOf(id) == task; }
  bool Reads(int32_t partition) const { return static_cast<uint32_t>(partition) % tasks == task; }

  friend bool operator==(Share, Share) = default;

  uint32_t task = 0;
  uint32_t tasks = 1;
};

}  // namespace tiermix
