#pragma once

#include <optional>
#include <string_view>

#include "base/clock.h"
#include "ingest/decoder.h"
#include "ingest/field.h"
#include "ingest/stream.h"
#include "ingest/time_parser.h"
#include "model/id.h"

namespace tiermix::ingest {

bool HasNoTime(const Field& field);

// Reads one field as an id, a time, a number, a level or a flag, or says why it is none.
// Not thread-safe.
class ValueReader {
 public:
  // `stream` must outlive the reader.
  explicit ValueReader(const Stream& stream);

  // Call before each batch.
  void Prepare(Instant now, const Dialect& dialect);
  // Call before each row. See Decoded::untyped.
  void set_untyped(bool untyped) { untyped_ = untyped; }

  // Each leaves its result alone if the field is empty, and returns false if it is bad.
  bool ReadId(Role role, const Field& field, Arena& arena, Id& id, Problem& problem) const;
  bool ReadTime(const Field& field, std::optional<Instant>& time, Problem& problem);
  bool ReadUnits(Role role, const Field& field, int scale, Int128& units, Problem& problem) const;
  bool ReadLevel(const Field& field, Arena& arena, std::string_view& level, Problem& problem) const;
  bool ReadDeleted(const Field& field, bool& deleted, Problem& problem) const;

  // For the amount or the level, before it is read. See RowMeaning::enveloped.
  void DecodeDecimal(Field& field, bool enveloped, Arena& arena) const;
  Day DayOf(Instant time) { return times_.DayOf(time); }

  // Sets `problem` to "ts is "x", which `verdict`". Returns false.
  [[gnu::cold]] bool Reject(Role role, const Field& field, std::string_view verdict,
                            Problem& problem) const;

 private:
  std::optional<Instant> TypedTime(const Field& field);
  bool ReadUntypedTime(const Field& field, std::optional<Instant>& time, Problem& problem);
  bool ReadsPlainly(std::string_view text) const;
  bool ParseUnits(Role role, const Field& field, int scale, Int128& units, Problem& problem) const;
  bool ReadText(Role role, const Field& field, size_t max_bytes, Arena& arena,
                std::string_view& text, Problem& problem) const;

  const Stream& stream_;
  TimeParser times_;
  std::optional<TimeParser> utc_texts_;  // For Canal and Maxwell, if `epoch` says so.
  bool has_time_format_;
  bool untyped_ = false;
  bool points_in_doubt_ = false;  // 1.234 is as doubtful as 1,234.
  bool plain_json_ = false;       // Its records may be flattened change events.
  bool has_schema_ = false;       // They may be Avro or Protobuf, to which no encoding applies.
  Instant latest_;
};

}  // namespace tiermix::ingest
