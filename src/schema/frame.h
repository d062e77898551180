#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "schema/schema.h"
#include "schema/wire.h"

// What a schema registry's serializers put before a record: a zero byte, the schema's id and, for
// Protobuf, which of its messages follows.
namespace tiermix::schema {

inline constexpr size_t kFrameBytes = 5;

// None if `record` has no frame.
inline std::optional<uint32_t> FramedId(std::string_view record) {
  if (record.size() < kFrameBytes || record[0] != 0) return std::nullopt;
  uint32_t id = 0;
  for (const char byte : record.substr(1, sizeof(id))) id = id << 8 | static_cast<uint8_t>(byte);
  return id;
}

// Moves `record`, which has kWirePadding, past its frame, and returns the type of what is left.
// Null if the schema has no such message, or the frame fits two.
const Type* TakeFrame(const Schema& schema, std::string_view& record);

// A topic or a file with several types of Avro record has a union of them as its schema. If `type`
// is one, moves `record` past the choice of a branch, and returns that. Null if there is none.
inline const Type* TakeBranch(const Type* type, std::string_view& record) {
  if (type == nullptr || type->wire != Wire::kUnion) return type;
  uint64_t index = 0;
  const char* const in = ReadVarint(record.begin(), record.end(), index);
  if (in == nullptr || Unzigzag(index) >= type->members.size()) return nullptr;
  record = {in, record.end()};
  return type->members[Unzigzag(index)].type;
}

}  // namespace tiermix::schema
