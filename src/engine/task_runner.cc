#include "engine/task_runner.h"

#include <utility>

#include "engine/job.h"

namespace tiermix {

OpenTask::OpenTask(JobOptions own, Orders orders) : options(std::move(own)), environment(options) {
  environment.Give(std::move(orders));  // They say what share of the memory is the task's.
  workspace.emplace(environment, options.state.dir);
}

TaskRunner::TaskRunner(JobOptions options, size_t running)
    : open_(std::move(options), {.running = running}) {}

void TaskRunner::Start(const RunHooks& hooks, StatusBoard& board) {
  const auto post = [this, &board](const RunStatus& status) {
    board.Post(open_.options.shape.share.task, status);
  };
  post({.reported_at = Clock().Uptime()});
  thread_ = std::async(std::launch::async, [this, &hooks, post] {
    const std::stop_callback relay(hooks.stop, [this] { RequestStop(); });
    post(RunWithJournal(open_.environment, *open_.workspace,
                        {.stop = stop_.get_token(), .on_status = post, .lookups = hooks.lookups}));
  });
}

bool TaskRunner::Ended(Duration wait) const {
  if (thread_.wait_for(wait) != std::future_status::ready) return false;
  Await();
  return true;
}

}  // namespace tiermix
