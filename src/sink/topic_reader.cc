#include "sink/topic_reader.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "base/errors.h"

namespace tiermix {
namespace {

using namespace std::chrono_literals;

// How soon it is noticed that only a transaction's marker was left.
constexpr auto kPollWait = 2ms;
// After this long without a record, ask whether the broker is still there.
constexpr auto kSilence = 2s;
// An abandoned transaction holds readers up until its timeout, by default a minute at most.
constexpr auto kMaxSilence = 90s;

}  // namespace

TopicReader::TopicReader(const kafka::ClientOptions& client, kafka::Isolation isolation)
    : own_admin_(std::in_place, client, isolation), admin_(*own_admin_) {}

void TopicReader::ReadPartition(kafka::Consumer& consumer, const std::string& topic,
                                int32_t partition, kafka::Watermarks range, Visit visit) const {
  std::vector<kafka::Watermarks> ranges(static_cast<size_t>(partition));
  ranges.push_back(range);
  Read(consumer, topic, ranges, visit);
  consumer.Unassign();
}

void TopicReader::ReadRecords(const std::string& topic, RecordVisitor visit) const {
  ReadAll(topic, [&](const kafka::Event& record) {
    visit(record.key.value_or(""), record.value.value_or(""));
    return true;
  });
}

void TopicReader::ReadAll(const std::string& topic, Visit visit) const {
  const auto ranges = admin_.AllWatermarks(topic, admin_.Partitions(topic).value_or(0));
  if (std::ranges::all_of(ranges, [](kafka::Watermarks range) { return range.low == range.high; }))
    return;
  kafka::Consumer consumer(admin_.options(), topic);
  Read(consumer, topic, ranges, visit);
}

void TopicReader::Read(kafka::Consumer& consumer, const std::string& topic,
                       const std::vector<kafka::Watermarks>& ranges, Visit visit) const {
  const auto end_of = [&](int32_t partition) {
    return ranges[static_cast<size_t>(partition)].high;
  };
  std::vector<int32_t> unfinished;
  for (int32_t partition = 0; const kafka::Watermarks& range : ranges) {
    if (range.low < range.high) unfinished.push_back(partition);
    ++partition;
  }

  for (const int32_t partition : unfinished) {
    consumer.Assign(partition, ranges[static_cast<size_t>(partition)].low);
  }

  Duration silence{};
  while (!unfinished.empty()) {
    const kafka::Event event = consumer.Poll(kPollWait);
    if (event.kind == kafka::Event::Kind::kOffsetOutOfRange) {
      throw Interrupted("kafka:{}[{}] lost offset {} while it was being read.", topic,
                        event.partition, event.offset);
    }
    if (event.kind == kafka::Event::Kind::kRecord) {
      silence = {};
      if (event.offset < end_of(event.partition) && !visit(event)) return;
      if (event.offset + 1 < end_of(event.partition)) continue;
    }
    // The last offsets usually hold markers, so it is the position that tells the end.
    std::erase_if(unfinished, [&](int32_t partition) {
      return consumer.Position(partition) >= end_of(partition);
    });

    if (event.kind != kafka::Event::Kind::kNone) continue;
    silence += kPollWait;
    if (silence % kSilence == 0s) admin_.Exists(topic);
    if (silence >= kMaxSilence) {
      throw Interrupted(
          "Cannot read kafka:{} to its end: nothing has come for {} s. Another producer may have a "
          "transaction open in it.",
          topic, kMaxSilence.count());
    }
  }
}

}  // namespace tiermix
