#pragma once

#include "engine/run_job.h"
#include "engine/table_output.h"
#include "engine/workspace.h"

// The two ways in which the run loop is driven. Callers outside the engine use RunJob.
namespace tiermix {

// Follows a task's journal until ordered to hold the task; then recovers it and publishes to its
// topics. Does so again whenever the broker interrupts.
RunStatus RunWithJournal(Environment& environment, Workspace& workspace, const RunHooks& hooks);

// Applies the input, and writes the table or its changes to `output`, if that is not null.
RunStatus RunLocally(Environment& environment, Workspace& workspace, TableOutput* output,
                     const RunHooks& hooks);

}  // namespace tiermix
