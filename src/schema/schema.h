#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "base/errors.h"

// Avro's and Protobuf's schemas in one form, so that the code which picks fields serves both.
namespace tiermix::schema {

inline constexpr size_t kMaxSchemaBytes = size_t{16} << 20;  // With its imports or references.
inline constexpr size_t kMaxSchemaFiles = 1000;
inline constexpr int kMaxNesting = 64;

// A schema, or a file that carries one, cannot be used. The message is a clause, for the catcher to
// put in a sentence that names the place.
class Unusable : public Failure {
 public:
  using Failure::Failure;
};

// A JSON record describes itself, so such a schema is kept without its types.
enum class Language : uint8_t { kAvro, kProtobuf, kJson };

// How a value is written.
enum class Wire : uint8_t {
  kNothing,
  kVarint,
  kZigzag,
  kFixed32,
  kSignedFixed32,
  kFixed64,
  kBytes,       // After their length.
  kFixedBytes,  // Type::size of them.
  kRecord,
  kUnion,
  kArray,
  kMap,
  kOpaque,  // Protobuf's repeated fields and groups, and types from an import that is missing.
};

// What a value stands for.
enum class Meaning : uint8_t {
  kOther,
  kNull,
  kUndefined,  // Its import is missing.
  kBoolean,
  kSigned,
  kUnsigned,
  kFloat,
  kDouble,
  kText,
  kBinary,
  kEnum,
  kUuid,
  kDecimal,    // Two's complement bytes, with Type::scale.
  kDate,       // Days.
  kZonedTime,  // Seconds, with Type::scale.
  kLocalTime,
  kConnectTime,  // Zoned, unless Debezium wrote it.
  kLocalText,    // A time that ends in "Z", as it would in any zone.
  // These are made of several values, the Member::parts of a record.
  kWrapper,          // value
  kTimestamp,        // seconds, nanos
  kCivilDate,        // year, month, day
  kMoney,            // units, nanos
  kVariableDecimal,  // value (two's complement bytes or an integer), scale
};

struct Type;

// A record's field, a union's branch, or the items of an array or a map.
struct Member {
  std::string name;
  const Type* type = nullptr;
  std::vector<std::string> aliases;

  // Protobuf's only.
  uint32_t number = 0;
  int oneof = -1;
  bool zero_if_unset = false;  // As in proto3. Otherwise it is null, unless it has a default.
  std::string default_text;
  int scale_member = -1;  // The field that holds this integer's decimal places.
};

struct Symbol {
  int64_t number = 0;
  std::string name;
};

struct Type {
  Wire wire = Wire::kNothing;
  Meaning meaning = Meaning::kOther;
  std::string name;  // In full.
  uint32_t size = 0;
  int scale = 0;
  std::vector<Member> members;
  std::vector<size_t> parts;        // Among the members, in the order that Meaning gives.
  std::vector<Symbol> symbols;      // By number.
  std::vector<const Type*> nested;  // By their index in a frame; null where that names no one.
};

// It is a record, and does not stand for one value.
inline bool HasColumns(const Type& type) {
  return type.wire == Wire::kRecord && type.meaning == Meaning::kOther;
}

// With or without its package, or the start of that.
inline bool IsCalled(const Type& type, std::string_view name) {
  const std::string_view full = type.name;
  return full == name || (full.ends_with(name) && full[full.size() - name.size() - 1] == '.');
}

// Immutable once made, and shared by all threads.
struct Schema {
  explicit Schema(Language its_language) : language(its_language) {}
  Schema(const Schema&) = delete;
  Schema& operator=(const Schema&) = delete;

  Language language;
  std::deque<Type> types;          // They point to each other.
  std::vector<const Type*> roots;  // Avro's one type, or the main file's messages.
};

// A schema's text, and the name by which others import it.
struct Source {
  std::string name;
  std::string text;
};

}  // namespace tiermix::schema
