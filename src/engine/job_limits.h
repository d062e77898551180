#pragma once

#include <algorithm>
#include <cstddef>

namespace tiermix {

// How state.memory is divided, and how much work may pile up. What is not given out here is left
// for code, stacks, batches in flight, compactions and the allocator's slack.
struct Limits {
  static Limits For(size_t memory_bytes) {
    const auto part = [&](size_t divisor, size_t most_mib) {
      return std::min(memory_bytes / divisor, most_mib << 20);
    };
    // What the rest of the process needs, however small the budget, which is at least 256 MiB.
    constexpr size_t kLeastRest = size_t{168} << 20;
    constexpr size_t kRoomyRest = size_t{448} << 20;
    return {.table_bytes = std::min(memory_bytes / 3 * 2, memory_bytes - kLeastRest),
            .lent_bytes = std::min(memory_bytes / 6,
                                   memory_bytes / 3 - std::min(memory_bytes / 3, kRoomyRest)),
            .ingest_bytes = part(8, 256),
            .producer_bytes = part(16, 64),
            .block_cache_bytes = memory_bytes / 16,
            .entry_bytes = part(16, 128),
            .transaction_rows = std::min<size_t>(memory_bytes / 512, 2'000'000)};
  }

  // For one of the `running` tasks of a process, out of the job's `tasks`. Buffers cannot shrink
  // once they are made, so they leave room for all.
  Limits SharedBy(size_t running, size_t tasks) const {
    constexpr size_t kRestOfEachTask = size_t{48} << 20;
    Limits own = *this;
    own.table_bytes =
        (table_bytes - std::min((running - 1) * kRestOfEachTask, table_bytes / 2)) / running;
    own.lent_bytes = tasks == 1 ? lent_bytes : 0;
    own.entry_bytes /= running;
    own.transaction_rows /= running;
    own.ingest_bytes /= tasks;
    own.producer_bytes /= tasks;
    own.block_cache_bytes /= tasks;
    return own;
  }

  size_t table_bytes = 0;  // Sellers, totals, unwritten postings and frozen state.
  size_t lent_bytes = 0;   // To those, by a task that has no rows or journal in flight.
  size_t ingest_bytes = 0;
  size_t producer_bytes = 0;
  size_t block_cache_bytes = 0;

  // At either of these, input waits for a flush.
  size_t entry_bytes = 0;  // Of journal, parcels and dead letters.
  size_t transaction_rows = 0;

  // The most trades in a step of a sweep: while fresh trades may be waiting, and otherwise.
  size_t short_step = 4096;
  size_t long_step = 32'768;
};

}  // namespace tiermix
