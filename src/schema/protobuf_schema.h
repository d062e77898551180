#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "schema/schema.h"

// All of these throw Unusable. An import need not be there, unless a wanted field's type is in it:
// Google's and Confluent's well-known types are built in, and options are not interpreted.
namespace tiermix::schema {

// The last of `sources` is the main file. Each is .proto text or, as some registries keep it, a
// FileDescriptorProto in base64.
std::shared_ptr<const Schema> ParseProtobuf(std::span<const Source> sources);

// The names that a source imports.
std::vector<std::string> ImportsOf(const Source& source);

// What `protoc --descriptor_set_out` writes. The roots are those of each file that no other with
// messages imports.
std::shared_ptr<const Schema> ParseDescriptorSet(std::string_view bytes);

// tiermix/events.proto: Trade, then Seller.
std::shared_ptr<const Schema> OwnEvents();

}  // namespace tiermix::schema
