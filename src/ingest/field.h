#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "base/arena.h"
#include "ingest/decimal.h"
#include "ingest/text.h"

// What passes from a format's decoder to the rules that all formats share.
namespace tiermix::ingest {

inline constexpr size_t kMaxRecordBytes = size_t{4} << 20;
// Decoders may read, and ignore, this many bytes past the end of a record.
inline constexpr size_t kRecordPadding = 64;

// What a field means to the job. From kFirstExtra on come the parts of a trade's id and then the
// fields of trades.where, as many as a Stream has.
enum Role : uint8_t { kBuyer, kSeller, kTime, kCount, kAmount, kLevel, kDeleted, kFirstExtra };
inline constexpr size_t kMaxIdParts = 8;
inline constexpr size_t kMaxFilters = 16;
inline constexpr size_t kRoles = kFirstExtra + kMaxIdParts + kMaxFilters;

// A bit for each role. One field may play several.
using RoleSet = uint32_t;
static_assert(kRoles < 32);

constexpr RoleSet Only(Role role) { return RoleSet{1} << role; }

template <typename Visit>
void ForEachRole(RoleSet roles, Visit visit) {
  for (; roles != 0; roles &= roles - 1) visit(static_cast<Role>(std::countr_zero(roles)));
}

// What Debezium writes for a large value that an update left alone.
inline constexpr std::string_view kUnavailableText = "__debezium_unavailable_value";

struct Field {
  enum class Kind : uint8_t {
    kAbsent,
    kNull,
    kText,         // Untrimmed, and not yet known to be UTF-8.
    kNumber,       // In `number`. Also in `text`, if it came as text.
    kLongNumber,   // In `text`, spelled as in JSON: a number that a Decimal cannot hold.
    kBoolean,      // In `text`: "true" or "false".
    kDate,         // In `number`: days since 1970.
    kZonedTime,    // In `number`: seconds since 1970 began in UTC.
    kLocalTime,    // In `number`: seconds since 1970 began on the window's own clock.
    kUnavailable,  // An update did not change it, and does not say what it is.
    kOther,        // An object, an array or raw bytes. `text` describes it.
    kTwoWays,      // In `text`: good both as it stands and as a decimal in base64.
  };
  // A time's unit, as the decimal places of a second.
  enum class Unit : uint8_t { kSeconds = 0, kMillis = 3, kMicros = 6, kNanos = 9 };

  static Field Text(std::string_view text) { return {Kind::kText, text}; }
  static Field Number(Decimal number) { return {Kind::kNumber, {}, number}; }
  static Field Boolean(bool value) { return {Kind::kBoolean, value ? "true" : "false"}; }
  static Field Date(int64_t days) { return {Kind::kDate, {}, Decimal::Of(days)}; }
  static Field ZonedTime(int64_t ticks, Unit unit) {
    return {Kind::kZonedTime, {}, Decimal::Of(ticks, static_cast<uint32_t>(unit))};
  }
  static Field LocalTime(int64_t ticks, Unit unit) {
    return {Kind::kLocalTime, {}, Decimal::Of(ticks, static_cast<uint32_t>(unit))};
  }
  static Field EpochMs(int64_t ms) { return ZonedTime(ms, Unit::kMillis); }
  // A decimal as Avro and Kafka Connect write it: `bytes` / 10^`scale`, where `bytes` is big-endian
  // two's complement. A long one borrows from `arena`.
  static Field ScaledDecimal(std::string_view bytes, int scale, Arena& arena);

  bool empty() const { return kind <= Kind::kNull || (kind == Kind::kText && Trim(text).empty()); }
  bool unavailable() const {
    return kind == Kind::kUnavailable || (kind == Kind::kText && text == kUnavailableText);
  }

  Kind kind = Kind::kAbsent;
  std::string_view text;
  Decimal number;
};

// A record's fields, by role. They borrow from the record and from its decoder.
using Fields = std::array<Field, kRoles>;

// Hot paths pass Stream::role_count().
inline void ClearFields(Fields& fields, size_t roles = kRoles) {
  for (size_t role = 0; role < kFirstExtra; ++role) fields[role].kind = Field::Kind::kAbsent;
  for (size_t role = kFirstExtra; role < roles; ++role) fields[role].kind = Field::Kind::kAbsent;
}

// Why a record is rejected.
struct Problem {
  // Returns false, for a caller that is reporting its failure.
  [[gnu::cold]] bool Set(std::string_view new_reason, std::string new_message) {
    reason = new_reason;
    message = std::move(new_message);
    return false;
  }

  std::string_view reason;
  std::string message;
};

// What became of a record. The ledger stores these values.
enum class Fate : uint8_t { kCounted = 0, kLeftOut = 1, kRejected = 2 };

}  // namespace tiermix::ingest
