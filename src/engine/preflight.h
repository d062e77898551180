#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/job_options.h"
#include "engine/source_sample.h"

namespace tiermix {

// What a run would meet.
struct Preflight {
  struct Topic {
    std::string name;
    std::string_view use;               // Such as "trades" or "journal".
    bool source = false;                // Any other is created if it is missing.
    std::optional<int32_t> partitions;  // None if it is missing.
  };
  struct Error {
    std::string message;
    bool bad_usage = false;
  };

  std::vector<SourceSample> samples;
  std::optional<Day> first_day;  // Of the window, as far as the samples show.
  std::vector<Topic> topics;
  std::vector<std::string> warnings;
  std::vector<Error> errors;  // Each would stop a run.
};

// Samples `records` or so of each source, and looks at the state and the topics. Changes nothing.
// Throws UsageError for a setting that cannot be used.
Preflight RunPreflight(const JobOptions& options, uint64_t records);

}  // namespace tiermix
