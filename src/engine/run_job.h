#pragma once

#include <functional>
#include <stop_token>

#include "engine/job_options.h"
#include "engine/run_status.h"

namespace tiermix {

class Lookups;

struct RunHooks {
  // A stopped daemon publishes what it has applied, checkpoints and returns.
  std::stop_token stop;
  // Called about ten times a second, on any of the run's threads but on one at a time. May be
  // empty.
  std::function<void(const RunStatus&)> on_status;
  // The questions for a task to answer while rows are published as they change. May be empty.
  std::function<Lookups*(uint32_t task)> lookups;
  std::string url;  // Where they can be asked.
};

// Runs until the input ends or a stop is requested, recovering from broker trouble on the way.
RunStatus RunJob(const JobOptions& options, const RunHooks& hooks);

}  // namespace tiermix
