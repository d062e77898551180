#pragma once

#include <future>
#include <stop_token>

#include "engine/run_job.h"
#include "engine/status_board.h"
#include "engine/workspace.h"

namespace tiermix {

// A task, open on its folder.
struct OpenTask {
  OpenTask(JobOptions own, Orders orders);

  Task& task() { return workspace->task(); }

  JobOptions options;
  Environment environment;
  std::optional<Workspace> workspace;
};

// One task of a process, and the thread that runs it under the process's
// orders. Destroying it stops it.
class TaskRunner {
 public:
  // `running` is as in Orders.
  TaskRunner(JobOptions options, size_t running);
  ~TaskRunner() { RequestStop(); }

  // Until Start.
  Workspace& workspace() { return *open_.workspace; }

  // It stops too when `hooks` say so. Its statuses, the last one included, go to `board`.
  void Start(const RunHooks& hooks, StatusBoard& board);
  void Give(Orders orders) { open_.environment.Give(std::move(orders)); }
  void RequestStop() { stop_.request_stop(); }
  bool stopping() const { return stop_.stop_requested(); }

  // These two throw what the task threw.
  bool Ended(Duration wait = {}) const;
  void Await() const { thread_.get(); }

 private:
  OpenTask open_;
  std::stop_source stop_;
  std::shared_future<void> thread_;
};

}  // namespace tiermix
