#pragma once

#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "base/clock.h"
#include "ingest/decoder.h"
#include "ingest/field.h"
#include "ingest/stream.h"
#include "ingest/trade_filter.h"
#include "ingest/value_reader.h"
#include "model/batch.h"

namespace tiermix::ingest {

// How to take a row. By default it is whole, and stands as it is.
struct RowMeaning {
  bool deleted = false;    // Only its key means anything.
  bool untyped = false;    // See Decoded::untyped.
  bool enveloped = false;  // It came within a change event, so it is no row of a plain export.
  bool partial = false;    // An update's, so a column that it leaves out keeps its held value.
  RoleSet columns = 0;     // Then, the optional roles that its table is known to have.
  const Fields* former = nullptr;  // Then, its key before the update, if that may differ.
};

// The rules that turn fields into a trade or a seller record, whatever their format.
// Not thread-safe.
class RecordBuilder {
 public:
  // `stream` must outlive the builder.
  explicit RecordBuilder(const Stream& stream);

  // Call before each batch. `known` are the roles that the source is known to have a field for.
  // Many writers leave a null out, so for those an absent seller or level is a null one.
  void Prepare(Instant now, RoleSet known, const Dialect& dialect);

  // Adds to `chunk` if the record counts, and fills in `problem` if it is rejected. A version that
  // is left out is added too, since it replaces the one before. A row that is good only if
  // something is held also adds a provisional letter, unless its record has one. The letter lacks
  // the record's bytes and position.
  Fate Add(Fields& fields, const RowMeaning& meaning, Chunk& chunk, Problem& problem);

  // The letter that rows have added since the last call, if any. Call after each record.
  std::optional<uint32_t> TakeLetter() { return std::exchange(letter_, std::nullopt); }

  // The latest time of the trades without ids that have counted since the last call, or
  // Instant::min(). A date with no time of day stands for the last instant of that day.
  Instant TakeNewest() { return std::exchange(newest_, Instant::min()); }

 private:
  Fate AddTrade(const Fields& fields, Chunk& chunk, Problem& problem);
  Fate AddVersion(Fields& fields, const RowMeaning& meaning, Chunk& chunk, Problem& problem);
  Fate AddSeller(Fields& fields, const RowMeaning& meaning, Chunk& chunk, Problem& problem);

  // Reads all but the roles in `skipped`, whose fields are empty. kLeftOut if its time is cut off.
  Fate ReadTrade(const Fields& fields, RoleSet skipped, Arena& arena, Trade& trade,
                 Problem& problem);
  void NoteNewest(const Field& field, Instant time, Day day);
  bool ReadTradeId(const Fields& fields, Arena& arena, Id& id, Problem& problem) const;
  // Of the filters whose roles are not in `kept`.
  TradeVersion::Parts FailedFilters(const Fields& fields, RoleSet kept) const;
  TradeVersion::Parts PartsOf(Role role) const;
  // Makes absent, and returns, those of `roles` whose held values stand.
  static RoleSet TakeKept(Fields& fields, RoleSet roles, bool partial);
  uint32_t LetterFor(RoleSet kept, Chunk& chunk);
  bool CheckPresent(const Fields& fields, RoleSet roles, Problem& problem) const;

  const Stream& stream_;
  ValueReader values_;
  std::vector<TradeFilter> filters_;
  RoleSet filter_roles_ = 0;
  RoleSet version_roles_ = 0;  // Those that a version may keep.
  bool timeless_;
  std::optional<uint32_t> letter_;
  RoleSet must_be_present_ = 0;
  Day today_{};
  Instant newest_ = Instant::min();
};

}  // namespace tiermix::ingest
