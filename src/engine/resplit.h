#pragma once

#include <cstdint>
#include <stop_token>

#include "engine/job_options.h"

namespace tiermix {

// Deals a stopped job's state out to options.tasks tasks, without its sources, and returns how many
// trades that is. The job is the one on the cluster or, if there is none, a backfill in the state
// folder.
//
// It first lets the old tasks read their last parcels and finish their sweeps. Then it copies each
// new task into its journal, the first task last: that commit is the switch. If cut short before
// it, the job is as it was.
int64_t Resplit(const JobOptions& options, const std::stop_token& stop);

}  // namespace tiermix
