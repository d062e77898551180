#include "engine/task_runner.h"

#include <utility>

#include "engine/job.h"

namespace tiermix {

TaskRunner::TaskRunner(JobOptions options, size_t running)
    : options_(std::move(options)), environment_(options_) {
  environment_.Give({.running = running});
  workspace_.emplace(environment_, options_.state.dir);
}

void TaskRunner::Start(const RunHooks& hooks, StatusBoard& board) {
  const auto post = [this, &board](const RunStatus& status) {
    board.Post(options_.shape.share.task, status);
  };
  post({.reported_at = Clock().Uptime()});
  thread_ = std::async(std::launch::async, [this, &hooks, post] {
    const std::stop_callback relay(hooks.stop, [this] { RequestStop(); });
    post(RunWithJournal(environment_, *workspace_,
                        {.stop = stop_.get_token(), .on_status = post, .lookups = hooks.lookups}));
  });
}

bool TaskRunner::Ended(Duration wait) const {
  if (thread_.wait_for(wait) != std::future_status::ready) return false;
  Await();
  return true;
}

}  // namespace tiermix
