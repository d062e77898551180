#pragma once

#include <absl/functional/function_ref.h>

#include <vector>

#include "engine/job_limits.h"
#include "operators/task.h"
#include "sink/job_log.h"
#include "sink/row_encoder.h"

namespace tiermix {

// Makes a topic equal the table, by writing the rows that it lacks or has otherwise, and tombstones
// for its strays, among the task's buyers. `read` visits the topic's records; it is called again if
// their keys do not all fit in memory. `write` takes a transaction's worth of rows, and returns
// whether to go on.
//
// Returns false if it was told to stop. No checkpoint may be in flight.
bool MendTopic(Task& task, const Limits& limits, const RowEncoder& encoder,
               absl::FunctionRef<void(RecordVisitor)> read,
               absl::FunctionRef<bool(std::vector<RowBlock>)> write);

}  // namespace tiermix
