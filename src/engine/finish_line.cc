#include "engine/finish_line.h"

#include <algorithm>

#include "sink/topics.h"

namespace tiermix {
namespace {

// Of those partitions that hold anything.
void AddEnds(const kafka::Admin& admin, const std::string& topic, int32_t partitions,
             std::vector<TopicOffset>& ends) {
  for (int32_t partition = 0; const auto held : admin.AllWatermarks(topic, partitions)) {
    if (held.low < held.high) ends.push_back({topic, partition, held.high});
    ++partition;
  }
}

bool Reached(const std::vector<TopicOffset>& ends, const std::vector<TopicOffset>& committed) {
  return std::ranges::all_of(ends, [&](const TopicOffset& end) {
    return std::ranges::any_of(committed, [&](const TopicOffset& at) {
      return at.partition == end.partition && at.topic == end.topic && at.offset >= end.offset;
    });
  });
}

}  // namespace

FinishLine::FinishLine(const JobOptions& options)
    : options_(options), uncommitted_(options.kafka, kafka::Isolation::kUncommitted) {
  const kafka::Admin admin(options.kafka);
  for (const StreamOptions* stream : {&options.ingest.trades, &options.ingest.sellers}) {
    for (const std::string& topic : stream->topics()) {
      AddEnds(admin, topic, admin.Partitions(topic).value_or(0), source_ends_);
    }
  }
}

// A task commits an offset together with the parcels that follow from it. So the offsets are read
// first: whatever they have caused lies before the ends that are read next.
bool FinishLine::Crossed() const {
  const std::vector<TopicOffset> committed = uncommitted_.OffsetsOf(options_.name);
  if (!Reached(source_ends_, committed)) return false;
  std::vector<TopicOffset> parcel_ends;
  AddEnds(uncommitted_, ShuffleTopic(options_.name), static_cast<int32_t>(options_.tasks),
          parcel_ends);
  return Reached(parcel_ends, committed);
}

}  // namespace tiermix
