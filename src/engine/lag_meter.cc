#include "engine/lag_meter.h"

#include <algorithm>
#include <utility>

namespace tiermix {
namespace {

// A topic that is read as both trades and sellers stands where the slower reader does.
std::vector<int64_t> OffsetsIn(const TopicEnds& topic, std::span<const TopicOffset> committed) {
  std::vector<int64_t> offsets(topic.ends.size(), INT64_MAX);
  for (const TopicOffset& one : committed) {
    if (one.topic != topic.topic || std::cmp_greater_equal(one.partition, offsets.size())) continue;
    offsets[one.partition] = std::min(offsets[one.partition], one.offset);
  }
  std::ranges::replace(offsets, INT64_MAX, 0);  // A partition that is new.
  return offsets;
}

bool Reached(std::span<const int64_t> ends, std::span<const int64_t> offsets) {
  return ends.size() <= offsets.size() &&
         std::ranges::equal(ends, offsets.first(ends.size()), std::less_equal());
}

}  // namespace

void LagMeter::Note(const TopicEnds& ends, Topic& topic) {
  if (ends.asked_at <= topic.newest.asked_at) return;
  topic.newest = ends;
  topic.ahead.push_back(ends);
  // Through a long backlog every other one goes, which can only make the rows seem older.
  constexpr size_t kMostKept = 512;
  if (topic.ahead.size() <= kMostKept) return;
  std::erase_if(topic.ahead, [drop = true](const TopicEnds&) mutable { return drop = !drop; });
}

void LagMeter::Measure(std::span<const TopicOffset> committed, RunStatus& status) {
  for (const TopicEnds& ends : status.input.topics) Note(ends, topics_[ends.topic]);
  status.partitions.clear();
  std::vector<std::optional<Duration>> passed;
  for (auto& [name, topic] : topics_) {
    const std::vector<int64_t> offsets = OffsetsIn(topic.newest, committed);
    for (; !topic.ahead.empty() && Reached(topic.ahead.front().ends, offsets);
         topic.ahead.pop_front()) {
      topic.passed = topic.ahead.front().asked_at;
    }
    passed.push_back(topic.passed);
    for (size_t i = 0; i < offsets.size(); ++i) {
      if (topic.newest.ends[i] < 0) continue;
      status.partitions.push_back(
          {name, static_cast<int32_t>(i), offsets[i], std::max(topic.newest.ends[i], offsets[i])});
    }
  }
  // What held before a recovery holds after it.
  if (!passed.empty()) status.fresh_as_of = std::max(status.fresh_as_of, std::ranges::min(passed));
}

}  // namespace tiermix
