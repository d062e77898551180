#pragma once

#include <map>
#include <string>

#include "engine/job_options.h"

namespace tiermix {

// The settings that decide a job's rows, by key, on which all its processes must agree. None is a
// secret. A long value is cut, and ends with a digest of the whole.
std::map<std::string, std::string> SharedSettings(const JobOptions& options);

}  // namespace tiermix
