#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "kafka/client_options.h"

namespace tiermix::kafka {

// The first offset from `begin`, short of `end`, that compaction has emptied. To a Consumer such an
// offset looks like a transaction's marker or an aborted record; this reads those too. Throws
// Interrupted if the broker does not answer.
std::optional<int64_t> FindHole(const ClientOptions& options, const std::string& topic,
                                int32_t partition, int64_t begin, int64_t end);

}  // namespace tiermix::kafka
