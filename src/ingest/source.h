#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "ingest/input.h"

namespace tiermix::ingest {

// A batch is a few chunks for each thread, so that none waits long for the last.
inline constexpr size_t kChunksPerThread = 4;

inline size_t RecordsPerChunk(size_t chunks) {
  constexpr size_t kBatchRecords = 32768;
  constexpr size_t kLeastRecords = 1024;
  return std::max(kBatchRecords / chunks, kLeastRecords);
}

struct SourceStats {
  uint64_t counted_before = 0;
  uint64_t left_out = 0;
  uint64_t bytes = 0;
  // Progress, in about bytes. A source with no known end has no total.
  uint64_t done = 0;
  std::optional<uint64_t> total;
  std::optional<TopicEnds> topic;
};

// One stream's files, or one topic.
class Source {
 public:
  virtual ~Source() = default;

  // Fills `chunks`, which are empty, in order. Never returns kLoadingSellers.
  virtual Input::Status Read(std::span<Chunk> chunks, Duration wait) = 0;

  // True once all that the source held at the start has been read.
  virtual bool loaded() const = 0;

  virtual void TakeBookmarks(Bookmarks& changes) = 0;
  // Adds those that are not worth a flush of their own.
  virtual void TakeMinorBookmarks(Bookmarks& /*changes*/) {}
  virtual void AddOffsets(std::vector<TopicOffset>& /*offsets*/) const {}
  virtual SourceStats stats() const = 0;
};

}  // namespace tiermix::ingest
