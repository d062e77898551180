#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "ingest/input.h"
#include "kafka/admin.h"
#include "model/share.h"

namespace tiermix::ingest {

// Asks every second or so where a topic's partitions end. It has its own thread, so that reading
// never waits for the answer.
class TopicWatcher {
 public:
  // `admin` must outlive the watcher.
  TopicWatcher(const kafka::Admin& admin, Share share, TopicEnds first);

  struct Answer {
    std::vector<int64_t> ends;  // By partition.
    Instant asked_at;
  };

  // If there has been one since the last call.
  std::optional<Answer> TakeAnswer();

  // The last answer that took in every partition.
  TopicEnds newest() const;

  // True if, since the last call, this process has gone some seconds without an answer: it was
  // frozen or cut off, and the topic may have been replaced unseen.
  bool TakeLapse();

 private:
  void Watch(const std::stop_token& stop);
  void NoteContact();

  const kafka::Admin& admin_;
  Share share_;
  std::string topic_;
  mutable std::mutex mutex_;
  TopicEnds newest_;
  std::condition_variable_any stopping_;
  std::optional<Answer> answer_;
  std::chrono::steady_clock::time_point contact_ = std::chrono::steady_clock::now();
  bool lapsed_ = false;
  std::jthread thread_;
};

}  // namespace tiermix::ingest
