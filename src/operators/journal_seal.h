#pragma once

#include <string>
#include <string_view>

namespace tiermix {

// The packed records of the journal and of parcels are read without bounds checks, and anyone may
// produce to their topics. So each message ends with a checksum of the rest, spelled as one more
// Protobuf field.
std::string Sealed(std::string_view message);
bool IsSealed(std::string_view message);

}  // namespace tiermix
