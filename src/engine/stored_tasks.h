#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "engine/job_options.h"
#include "engine/orders.h"

// What a state folder holds, whether it is one task's or has a folder for each of several.
namespace tiermix {

// The shape of the state in `dir`, if it holds any.
std::optional<TableShape> StoredShape(const std::filesystem::path& dir);

// The options for each task that is kept current in options.state.dir. There is at least one,
// though it may turn out to hold no state.
std::vector<JobOptions> StoredTasks(const JobOptions& options);

// It holds the state of file runs, which no job has published yet.
bool IsUnpublishedBackfill(const std::filesystem::path& dir);

// Deletes what the job kept in options.state.dir under other task counts than options.tasks. Throws
// UsageError for such state that the job's journal, of `split`, has not taken over.
void DropOtherSplits(const JobOptions& options, std::optional<Split> split);

}  // namespace tiermix
