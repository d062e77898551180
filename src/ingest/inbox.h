#pragma once

#include <memory>
#include <string>

#include "ingest/input.h"
#include "ingest/open_input.h"

namespace tiermix {

// Reads the task's partition of `topic`, with all the checks for lost history that a source has.
std::unique_ptr<Inbox> OpenInbox(const std::string& topic, const InputContext& context);

}  // namespace tiermix
