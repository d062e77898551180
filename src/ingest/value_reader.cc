#include "ingest/value_reader.h"

#include <absl/strings/numbers.h>
#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <functional>

#include "ingest/connect_schema.h"
#include "ingest/text.h"
#include "model/levels.h"
#include "model/sums.h"

namespace tiermix::ingest {
namespace {

using Kind = Field::Kind;

constexpr std::chrono::hours kMaxAhead{24};
constexpr int64_t kMaxExactInDouble = (int64_t{1} << 53) - 1;

std::string_view ReasonFor(Role role) {
  constexpr std::array<std::string_view, kFirstExtra> kReasons = {
      "bad_id", "bad_id", "bad_time", "bad_count", "bad_amount", "bad_level", "bad_deletion"};
  return role < kFirstExtra ? kReasons[role] : "bad_id";
}

// A typed value has no text of its own. A time is spelled in its own unit, as it is in JSON.
[[gnu::noinline]] std::string Spell(const Field& field) {
  Decimal number = field.number;
  if (field.kind != Kind::kNumber) number.scale = 0;
  return number.ToString();
}

// A spreadsheet saves a number of over 11 digits as it shows it, 1.23457E+17, and loses the rest.
bool IsRoundedForDisplay(std::string_view text) {
  constexpr size_t kExponentBytes = 4;
  constexpr size_t kMaxBytes = 11;
  if (text.size() <= kExponentBytes || text.size() > kMaxBytes ||
      text.substr(text.size() - kExponentBytes, 2) != "E+") {
    return false;
  }
  const bool has_mark = text[1] == '.' || text[1] == ',';
  return std::ranges::count_if(text, std::not_fn(IsDigit)) == (has_mark ? 3 : 2);
}

// 1.2345678E7 or 1e+05, as a float column is written. Ids such as 12e3 are left alone.
bool HasExponent(std::string_view text) {
  if (text.size() < 4 || !IsDigit(text[0])) return false;
  const bool like_a_float = text[1] == '.' || text[2] == '+';
  return like_a_float && text.find_first_of("eE") != std::string_view::npos &&
         text.find_first_not_of("0123456789.eE+") == std::string_view::npos;
}

constexpr std::string_view kRoundedForDisplay =
    "is a long number that a spreadsheet has rounded. Export it again, with that column as text";

[[gnu::noinline]] std::string DoubtfulMark(const Stream& stream) {
  return fmt::format(R"(can be read in two ways. Set {}.decimal_mark to "." or ",")",
                     stream.name());
}

std::string DoubtfulBase64(const Stream& stream) {
  return fmt::format(
      "can be read as it stands or as a decimal in base64. If this source has no base64, read it "
      "without {}.decimal_scale; or else send the value as a JSON number",
      stream.name());
}

}  // namespace

// MySQL's zero date stands for none.
bool HasNoTime(const Field& field) {
  return field.empty() || (field.kind == Kind::kText && field.text.starts_with("0000-00-00"));
}

ValueReader::ValueReader(const Stream& stream)
    : stream_(stream),
      times_(stream.calendar(), stream.options().time_format,
             stream.options().epoch == Epoch::kLocal),
      has_time_format_(!stream.options().time_format.empty()) {
  const StreamOptions& options = stream.options();
  if (options.epoch == Epoch::kUtc &&
      (options.format == InputFormat::kCanal || options.format == InputFormat::kMaxwell)) {
    utc_texts_.emplace(Calendar("UTC"), options.time_format);
  }
}

void ValueReader::Prepare(Instant now, const Dialect& dialect) {
  // Spreadsheets separate with semicolons where the comma is the decimal mark.
  points_in_doubt_ = dialect.separator == ';' && stream_.decimal_mark() == kUnknownMark;
  plain_json_ = dialect.format == InputFormat::kJson;
  has_schema_ = dialect.schema.schema || dialect.registry;
  latest_ = now + kMaxAhead;
}

// The usual three are flattened, so that each is one call. What is rare is marked noinline or cold.
[[gnu::flatten]] bool ValueReader::ReadId(Role role, const Field& field, Arena& arena, Id& id,
                                          Problem& problem) const {
  if (field.kind == Kind::kNumber && field.number.natural()) {
    id = Id::FromNumber(field.number.digits);
  } else if (!field.empty()) {
    std::string_view text;
    if (!ReadText(role, field, Id::kMaxTextBytes, arena, text, problem)) return false;
    if (IsRoundedForDisplay(text)) return Reject(role, field, kRoundedForDisplay, problem);
    const auto number = HasExponent(text) ? ParseDecimal(text, '.', 0) : ParsedDecimal();
    if (number.status != ParsedDecimal::Status::kExact) {
      id = Id::FromText(text, arena);
    } else if (number.units <= kMaxExactInDouble) {
      id = Id::FromNumber(static_cast<uint64_t>(number.units));
    } else {
      return Reject(role, field, "is too long for a float to have kept. Export it as text",
                    problem);
    }
  }
  return true;
}

[[gnu::flatten]] bool ValueReader::ReadTime(const Field& field, std::optional<Instant>& time,
                                            Problem& problem) {
  if (field.empty()) return true;
  if (field.kind == Kind::kNumber && !has_time_format_) {
    time = times_.FromNumber(field.number);
    if (untyped_ && !ReadUntypedTime(field, time, problem)) return false;
  } else if (field.kind > Kind::kLongNumber || field.text.empty()) {
    time = TypedTime(field);
  } else if (IsRoundedForDisplay(field.text)) {
    return Reject(kTime, field, kRoundedForDisplay, problem);
  } else {
    time = (utc_texts_ ? *utc_texts_ : times_).Parse(Trim(field.text));
  }
  if (time && *time <= latest_) [[likely]] {
    return true;
  }
  if (HasNoTime(field)) return true;
  std::string verdict;
  if (time) {
    verdict = fmt::format("is {}, over 24 hours ahead of this machine's clock",
                          stream_.calendar().Format(*time));
  } else if (field.kind > Kind::kLongNumber) {
    verdict = "is not a time since 1970";
  } else if (has_time_format_) {
    verdict = fmt::format("does not match {}.time_format, {}", stream_.name(),
                          Quoted(stream_.options().time_format));
  } else {
    verdict = fmt::format(
        "is not an epoch time or a real date with its year first. Day and month are never "
        "guessed: for other spellings set {}.time_format, such as \"%d/%m/%Y\"",
        stream_.name());
  }
  return Reject(kTime, field, verdict, problem);
}

std::optional<Instant> ValueReader::TypedTime(const Field& field) {
  constexpr uint32_t kMicroPlaces = 6;
  constexpr uint64_t kMicrosInDay = uint64_t{86'400} * 1'000'000;
  if (field.kind == Kind::kNumber) return times_.Parse(Spell(field));
  if (field.kind < Kind::kDate || field.kind > Kind::kLocalTime || field.number.negative) return {};
  const auto [ticks, places, negative] = field.number;
  Uint128 micros = Uint128{ticks} * kMicrosInDay;
  if (field.kind != Kind::kDate) {
    micros = places > kMicroPlaces ? ticks / kPowersOfTen[places - kMicroPlaces]
                                   : Uint128{ticks} * kPowersOfTen[kMicroPlaces - places];
  }
  if (micros > INT64_MAX / 2) return {};
  const Instant time{Duration(static_cast<int64_t>(micros))};
  const bool utc = field.kind == Kind::kZonedTime ||
                   (field.kind == Kind::kLocalTime && stream_.options().epoch == Epoch::kUtc);
  return utc ? time : times_.FromLocal(time);
}

// With no schema, Debezium's DATE is a count of days, and its DATETIME looks like any epoch time.
[[gnu::noinline]] bool ValueReader::ReadUntypedTime(const Field& field,
                                                    std::optional<Instant>& time,
                                                    Problem& problem) {
  constexpr uint64_t kMaxDays = 100'000;
  // Sellers' times are only compared with each other, unless there is a day to stop at.
  if (!time || (!stream_.trades() && !stream_.as_of())) return true;
  if (field.number.natural() && field.number.digits < kMaxDays) {
    time = TypedTime(Field::Date(static_cast<int64_t>(field.number.digits)));
    return true;
  }
  return stream_.options().epoch || TimeParser::SpellsDate(field.number.digits) ||
         times_.FromLocal(*time) == *time ||
         Reject(kTime, field,
                fmt::format(R"(may be UTC or local time: no schema says. Set {}.epoch to "local" )"
                            R"(for a column with no zone, such as a DATETIME, or else to "utc")",
                            stream_.name()),
                problem);
}

// Only where Debezium may have written the field without a schema. "1250" and "gold" are base64
// too, so they are left to be rejected if they are read.
void ValueReader::DecodeDecimal(Field& field, bool enveloped, Arena& arena) const {
  const std::optional<int>& scale = stream_.options().decimal_scale;
  if (!scale || !(untyped_ || plain_json_)) return;
  const std::string_view text = field.text;
  if (!DecodeBase64Decimal(field, *scale, arena)) return;
  // Debezium's own text for a decimal that has places has a point, which base64 never does.
  if (enveloped && *scale > 0) return;
  if (!text.ends_with('=') && ReadsPlainly(text)) field = {Kind::kTwoWays, text};
}

[[gnu::noinline]] bool ValueReader::ReadsPlainly(std::string_view text) const {
  return ParseDecimal(text, '.', 0).status != ParsedDecimal::Status::kNotANumber ||
         (!stream_.trades() && stream_.levels().Match(text) != Bucket::kUnrated);
}

[[gnu::flatten]] bool ValueReader::ReadUnits(Role role, const Field& field, int scale,
                                             Int128& units, Problem& problem) const {
  if (field.kind <= Kind::kNull) return true;
  if (field.kind > Kind::kLongNumber) return Reject(role, field, "is not a number", problem);
  // Nineteen digits and nine more zeros are within the limit.
  constexpr uint32_t kMaxZeros = kMaxAmountDigits - Decimal::kMaxDigits;
  const uint32_t places = scale;
  Decimal number = field.number;
  const bool is_short = field.kind == Kind::kNumber ||
                        (stream_.decimal_mark() != ',' && IsShortDecimal(field.text, number));
  if (points_in_doubt_ && is_short && number.scale == 3 && number.digits >= 1000 &&
      number.digits < 1'000'000) {
    return Reject(role, field, DoubtfulMark(stream_), problem);
  }
  if (!is_short || number.scale > places || places - number.scale > kMaxZeros) {
    return ParseUnits(role, field, scale, units, problem);
  }
  units = static_cast<Int128>(Uint128{number.digits} * kPowersOfTen[places - number.scale]);
  if (number.negative) units = -units;
  return true;
}

[[gnu::noinline]] bool ValueReader::ParseUnits(Role role, const Field& field, int scale,
                                               Int128& units, Problem& problem) const {
  using Status = ParsedDecimal::Status;
  if (field.empty()) return true;
  const char mark = field.kind == Kind::kText ? stream_.decimal_mark() : '.';
  const ParsedDecimal parsed = field.text.empty()
                                   ? ParseDecimal(field.number.ToString(), mark, scale)
                                   : ParseDecimal(Trim(field.text), mark, scale);
  if (parsed.status == Status::kExact || (parsed.ok() && role == kAmount)) {
    units = parsed.units;
    return true;
  }
  std::string verdict = "is not a number";
  if (parsed.status == Status::kRounded) {
    verdict = "is not a whole number";
    if (mark != ',' && Trim(field.text).size() - Trim(field.text).rfind('.') == 4) {
      verdict += R"(. If its point groups thousands, set trades.decimal_mark to ",")";
    }
  } else if (parsed.status == Status::kTooLarge) {
    verdict = fmt::format("has over {} digits before the decimal mark", kMaxAmountDigits - scale);
  } else if (parsed.status == Status::kAmbiguous) {
    verdict = DoubtfulMark(stream_);
  } else if (role == kAmount && field.kind == Kind::kText &&
             (untyped_ || (plain_json_ && field.text.ends_with('=')))) {
    verdict += ". If it is a decimal in base64, set trades.decimal_scale to its column's scale";
  } else if (field.kind == Kind::kText && mark != kUnknownMark) {
    verdict += fmt::format(" with {}.decimal_mark \"{}\"", stream_.name(), mark);
  }
  return Reject(role, field, verdict, problem);
}

bool ValueReader::ReadLevel(const Field& field, Arena& arena, std::string_view& level,
                            Problem& problem) const {
  if (field.empty()) return true;
  if (!ReadText(kLevel, field, Levels::kMaxLabelBytes, arena, level, problem)) return false;
  level = arena.Copy(level);
  return true;
}

bool ValueReader::ReadDeleted(const Field& field, bool& deleted, Problem& problem) const {
  return field.empty() ||
         absl::SimpleAtob(field.text.empty() ? Spell(field) : std::string(Trim(field.text)),
                          &deleted) ||
         Reject(kDeleted, field, "is neither true nor false", problem);
}

bool ValueReader::ReadText(Role role, const Field& field, size_t max_bytes, Arena& arena,
                           std::string_view& text, Problem& problem) const {
  if (field.kind == Kind::kBoolean || field.kind >= Kind::kUnavailable) {
    return Reject(role, field, "is not text or a number", problem);
  }
  text = field.text.empty() ? arena.Copy(Spell(field)) : Trim(field.text);
  if (text.size() > max_bytes) {
    return Reject(role, field, fmt::format("has {} bytes; the limit is {}", text.size(), max_bytes),
                  problem);
  }
  if (IsUtf8(text)) return true;
  if (has_schema_ || (stream_.from_key() & Only(role)) != 0) {
    return Reject(role, field,
                  "is binary, not UTF-8 text. Have it written as text, such as hex, or read "
                  "another field",
                  problem);
  }
  return Reject(role, field, fmt::format("is not UTF-8. Set {}.encoding", stream_.name()), problem);
}

[[gnu::noinline]] bool ValueReader::Reject(Role role, const Field& field, std::string_view verdict,
                                           Problem& problem) const {
  const bool empty = field.empty();
  std::string value = "empty";
  if (!empty) value = field.text.empty() ? Spell(field) : Quoted(field.text);
  const std::string why =
      field.kind == Kind::kTwoWays ? DoubtfulBase64(stream_) : std::string(verdict);
  return problem.Set(
      empty ? "missing_field" : ReasonFor(role),
      fmt::format("{} is {}, which {}.", Printable(stream_.FieldFor(role)), value, why));
}

}  // namespace tiermix::ingest
