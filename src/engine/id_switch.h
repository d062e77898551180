#pragma once

#include "engine/job_options.h"
#include "operators/task.h"

namespace tiermix {

// Throws UsageError if reading trades with ids, or without, could count one that the task already
// holds a second time. So it does if trades.from overlaps the files, or leaves a gap after them.
void CheckIdsFitState(const JobOptions& options, Task& task);

}  // namespace tiermix
