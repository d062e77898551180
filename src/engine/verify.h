#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "engine/job_options.h"

namespace tiermix {

struct Verdict {
  int64_t trades = 0;
  uint64_t wrong_buyers = 0;          // Whose totals are not the sum of their postings.
  std::vector<std::string> examples;  // A few of them.
};

// Checks every block's checksum, and recounts the totals from the postings. It works on a copy of
// the last checkpoint, within state.memory, so a daemon may be running. Adds to `verdict`.
void Verify(const JobOptions& options, Verdict& verdict);

// Replaces the totals with a recount. A daemon must be stopped for it, and mends its topic when it
// next starts.
void Repair(const JobOptions& options);

}  // namespace tiermix
