#include "ingest/topic_watcher.h"

#include <spdlog/spdlog.h>

#include <chrono>
#include <utility>

#include "base/errors.h"

namespace tiermix::ingest {
namespace {

constexpr std::chrono::seconds kInterval{1};
constexpr std::chrono::seconds kLapse{3};

}  // namespace

TopicWatcher::TopicWatcher(const kafka::Admin& admin, Share share, TopicEnds first)
    : admin_(admin),
      share_(share),
      topic_(first.topic),
      newest_(std::move(first)),
      thread_([this](const std::stop_token& stop) { Watch(stop); }) {}

std::optional<TopicWatcher::Answer> TopicWatcher::TakeAnswer() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(answer_, std::nullopt);
}

TopicEnds TopicWatcher::newest() const {
  const std::scoped_lock lock(mutex_);
  return newest_;
}

bool TopicWatcher::TakeLapse() {
  const std::scoped_lock lock(mutex_);
  const auto now = std::chrono::steady_clock::now();
  if (!lapsed_ && now - contact_ <= kLapse) return false;
  lapsed_ = false;
  contact_ = now;
  return true;
}

void TopicWatcher::NoteContact() {
  const std::scoped_lock lock(mutex_);
  const auto now = std::chrono::steady_clock::now();
  lapsed_ |= now - std::exchange(contact_, now) > kLapse;
}

void TopicWatcher::Watch(const std::stop_token& stop) {
  for (;;) {
    {
      std::unique_lock lock(mutex_);
      if (stopping_.wait_for(lock, stop, kInterval, [&] { return stop.stop_requested(); })) return;
    }
    try {
      const Duration asked_at = Clock().Uptime();
      const Instant time = Clock().Now();
      const auto ends = admin_.AllEnds(topic_, admin_.Partitions(topic_).value_or(0), share_);
      if (ends.empty()) continue;
      NoteContact();
      const std::scoped_lock lock(mutex_);
      answer_ = {ends, time};
      if (ends.size() >= newest_.ends.size()) newest_ = {topic_, ends, asked_at};
    } catch (const Failure& failure) {
      // An outage passes, and the consumer reports what does not.
      spdlog::debug("Watching kafka:{}: {}", topic_, failure.what());
    }
  }
}

}  // namespace tiermix::ingest
