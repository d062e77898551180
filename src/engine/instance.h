#pragma once

#include "engine/run_job.h"

namespace tiermix {

class Membership;

// Runs one process of a job that publishes to Kafka: it takes a seat in the job's consumer group,
// and runs the tasks that the group gives it. As a spare, it follows them all. A caller that has a
// `seat` already keeps it.
RunStatus RunInstance(const JobOptions& options, const RunHooks& hooks, Membership* seat = nullptr);

}  // namespace tiermix
