#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "engine/run_status.h"

namespace tiermix {

// Makes one status of those of a process's tasks, and passes it on. Thread-safe.
class StatusBoard {
 public:
  // `on_status` may be empty.
  explicit StatusBoard(std::function<void(const RunStatus&)> on_status)
      : on_status_(std::move(on_status)) {}

  void Post(uint32_t task, const RunStatus& status);
  void Remove(uint32_t task);
  // `trouble` is with the group, and empty for none.
  void PostPlaces(std::vector<TaskPlace> places, std::string trouble);

  RunStatus Sum() const;

 private:
  RunStatus SumLocked() const;

  std::function<void(const RunStatus&)> on_status_;
  mutable std::mutex mutex_;
  std::map<uint32_t, RunStatus> tasks_;
  std::vector<TaskPlace> places_;
  std::string trouble_;
};

}  // namespace tiermix
