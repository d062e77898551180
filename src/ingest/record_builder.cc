#include "ingest/record_builder.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <chrono>

#include "ingest/text.h"

namespace tiermix::ingest {
namespace {

using Kind = Field::Kind;

constexpr Day kFirstTradeDay{3652};  // 1980-01-01.
static_assert(kMaxFilters == TradeVersion::kMaxFilters);

[[gnu::noinline]] std::string TooEarly(const Field& time, Day day) {
  const bool epoch = time.kind == Kind::kNumber && !TimeParser::SpellsDate(time.number.digits);
  return fmt::format("falls on {}, before 1980{}", ToString(day),
                     epoch ? ", as an epoch time. If it is a spreadsheet's day number, save that "
                             "column as dates; for digits that spell a time, set trades.time_format"
                           : "");
}

// A quick test, which spares nearly every time of day a look at the calendar.
bool MayBeDate(const Field& time) {
  constexpr uint64_t kLastDate = 99'99'12'31;
  if (time.kind == Kind::kNumber) return time.number.digits <= kLastDate;
  if (time.kind != Kind::kText) return time.kind == Kind::kDate;
  const bool epoch = time.text.size() > 8 && std::ranges::all_of(time.text, IsDigit);
  return !epoch && time.text.find(':') == std::string_view::npos;
}

}  // namespace

RecordBuilder::RecordBuilder(const Stream& stream)
    : stream_(stream), values_(stream), timeless_(stream.FieldFor(kTime).empty()) {
  for (const auto& [name, values] : stream.options().where) {
    filter_roles_ |= Only(stream.FilterRole(filters_.size()));
    filters_.emplace_back(values);
  }
  version_roles_ = filter_roles_;
  for (const Role role : {kBuyer, kSeller, kTime, kCount, kAmount}) {
    if (!stream.FieldFor(role).empty()) version_roles_ |= Only(role);
  }
}

void RecordBuilder::Prepare(Instant now, RoleSet known, const Dialect& dialect) {
  values_.Prepare(now, dialect);
  today_ = stream_.as_of().value_or(values_.DayOf(now));
  must_be_present_ = stream_.required() & ~(known & (Only(kSeller) | Only(kLevel)));
}

// Flattened, so that a usual record makes few calls. What is rare is marked noinline or cold.
[[gnu::flatten]] Fate RecordBuilder::Add(Fields& fields, const RowMeaning& meaning, Chunk& chunk,
                                         Problem& problem) {
  values_.set_untyped(meaning.untyped);
  if (meaning.deleted) fields[kDeleted] = Field::Boolean(true);
  values_.DecodeDecimal(fields[stream_.trades() ? kAmount : kLevel], meaning.enveloped,
                        chunk.arena);
  if (!stream_.trades()) return AddSeller(fields, meaning, chunk, problem);
  return stream_.id_parts() == 0 ? AddTrade(fields, chunk, problem)
                                 : AddVersion(fields, meaning, chunk, problem);
}

Fate RecordBuilder::AddTrade(const Fields& fields, Chunk& chunk, Problem& problem) {
  bool deleted = false;
  if (!values_.ReadDeleted(fields[kDeleted], deleted, problem)) return Fate::kRejected;
  if (deleted) {
    problem.Set("bad_deletion",
                "The record deletes a trade, but trades have no id by which to find it. Set "
                "trades.fields.id, or send a refund, with a negative count and amount.");
    return Fate::kRejected;
  }
  if (filter_roles_ != 0) {
    if (!CheckPresent(fields, filter_roles_, problem)) return Fate::kRejected;
    if (FailedFilters(fields, 0) != 0) return Fate::kLeftOut;
  }
  Trade trade;
  const Fate fate = ReadTrade(fields, 0, chunk.arena, trade, problem);
  if (fate == Fate::kCounted) chunk.trades.push_back(trade);
  return fate;
}

[[gnu::noinline, gnu::flatten]] Fate RecordBuilder::AddVersion(Fields& fields,
                                                               const RowMeaning& meaning,
                                                               Chunk& chunk, Problem& problem) {
  TradeVersion version;
  if (!values_.ReadDeleted(fields[kDeleted], version.deleted, problem) ||
      !ReadTradeId(fields, chunk.arena, version.id, problem) ||
      (meaning.former != nullptr &&
       !ReadTradeId(*meaning.former, chunk.arena, version.former_id, problem))) {
    return Fate::kRejected;
  }
  if (version.former_id == version.id) version.former_id = {};
  if (version.deleted) {
    chunk.versions.push_back(version);
    return Fate::kCounted;
  }

  const RoleSet kept = TakeKept(fields, version_roles_, meaning.partial);
  if (!CheckPresent(fields, filter_roles_ & ~kept, problem)) return Fate::kRejected;
  version.failed = FailedFilters(fields, kept);
  // An order that is not paid may have no time yet, and is held for the update that brings one.
  const bool may_fail = version.failed != 0 || (kept & filter_roles_) != 0;
  const bool undated =
      may_fail && !timeless_ && (kept & Only(kTime)) == 0 && HasNoTime(fields[kTime]);
  const Fate fate =
      ReadTrade(fields, undated ? kept | Only(kTime) : kept, chunk.arena, version.trade, problem);
  if (fate == Fate::kRejected) {
    if (version.failed == 0) return fate;
    // Whatever else it says, the trade has stopped counting.
    chunk.versions.push_back({.id = version.id, .former_id = version.former_id, .deleted = true});
    return Fate::kLeftOut;
  }
  if (undated || fate == Fate::kLeftOut) version.failed |= TradeVersion::kCut;

  if (kept != 0) {
    ForEachRole(kept, [&](Role role) { version.kept |= PartsOf(role); });
    const RoleSet optional =
        (Only(kCount) | Only(kAmount)) & ~stream_.required() & ~meaning.columns;
    if (const RoleSet needed = kept & ~optional) version.letter = LetterFor(needed, chunk);
  }
  chunk.versions.push_back(version);
  return version.failed == 0 ? Fate::kCounted : Fate::kLeftOut;
}

Fate RecordBuilder::AddSeller(Fields& fields, const RowMeaning& meaning, Chunk& chunk,
                              Problem& problem) {
  SellerRecord record;
  Id former;
  bool deleted = false;
  if (!values_.ReadDeleted(fields[kDeleted], deleted, problem)) return Fate::kRejected;
  // A deleted row's time is when it last changed, or a filler.
  if (meaning.deleted) fields[kTime].kind = Kind::kAbsent;
  const RoleSet kept = TakeKept(fields, Only(kLevel) | Only(kTime), meaning.partial);
  if (!CheckPresent(fields, (deleted ? 0 : must_be_present_ & ~kept) | Only(kSeller), problem) ||
      !values_.ReadId(kSeller, fields[kSeller], chunk.arena, record.seller, problem) ||
      (meaning.former != nullptr &&
       !values_.ReadId(kSeller, (*meaning.former)[kSeller], chunk.arena, former, problem)) ||
      !values_.ReadTime(fields[kTime], record.time, problem) ||
      (!deleted && !values_.ReadLevel(fields[kLevel], chunk.arena, record.level, problem))) {
    return Fate::kRejected;
  }
  if (record.seller.null()) {
    values_.Reject(kSeller, fields[kSeller], "leaves the record without a seller", problem);
    return Fate::kRejected;
  }
  // A flattened deletion from PostgreSQL has zeros for the columns that cannot be null.
  if (deleted && record.time < Instant(std::chrono::days(1))) record.time.reset();
  if (stream_.as_of() && record.time && values_.DayOf(*record.time) > today_) return Fate::kLeftOut;
  if (!deleted && (kept & Only(kLevel)) != 0) {
    record.letter = LetterFor(Only(kLevel), chunk);
    record.level_from = former.null() ? record.seller : former;
  }
  chunk.sellers.push_back(record);
  if (!former.null() && former != record.seller) chunk.sellers.push_back({.seller = former});
  return Fate::kCounted;
}

Fate RecordBuilder::ReadTrade(const Fields& fields, RoleSet skipped, Arena& arena, Trade& trade,
                              Problem& problem) {
  const auto reject = [&](Role role, std::string_view verdict) {
    values_.Reject(role, fields[role], verdict, problem);
    return Fate::kRejected;
  };
  std::optional<Instant> time;
  Int128 count = 1;
  if (!CheckPresent(fields, must_be_present_ & ~skipped, problem) ||
      !values_.ReadId(kBuyer, fields[kBuyer], arena, trade.buyer, problem) ||
      !values_.ReadId(kSeller, fields[kSeller], arena, trade.seller, problem) ||
      !values_.ReadTime(fields[kTime], time, problem) ||
      !values_.ReadUnits(kCount, fields[kCount], 0, count, problem) ||
      !values_.ReadUnits(kAmount, fields[kAmount], stream_.amount_scale(), trade.sums.amount.units,
                         problem)) {
    return Fate::kRejected;
  }
  if (trade.buyer.null() && (skipped & Only(kBuyer)) == 0) {
    return reject(kBuyer, "leaves the trade without a buyer");
  }
  if (count > kMaxTradeCount || count < -kMaxTradeCount) {
    return reject(kCount, fmt::format("is past the limit of {} for one trade", kMaxTradeCount));
  }
  trade.sums.count = static_cast<int64_t>(count);

  trade.day = today_;
  if (timeless_ || (skipped & Only(kTime)) != 0) return Fate::kCounted;
  if (!time) return reject(kTime, "leaves the trade without a day");
  trade.day = values_.DayOf(*time);
  if (trade.day < kFirstTradeDay) {
    return reject(kTime, TooEarly(fields[kTime], trade.day));
  }
  const TimeCut cut = stream_.cut();
  const bool cut_off =
      *time < cut.from || *time >= cut.until || (stream_.as_of() && trade.day > today_);
  if (cut_off) return Fate::kLeftOut;
  if (*time > newest_ && stream_.id_parts() == 0) NoteNewest(fields[kTime], *time, trade.day);
  return Fate::kCounted;
}

void RecordBuilder::NoteNewest(const Field& field, Instant time, Day day) {
  const Calendar& calendar = stream_.calendar();
  const bool whole_day = MayBeDate(field) && time == calendar.StartOf(day);
  newest_ = whole_day ? calendar.StartOf(day + 1) - Duration(1) : time;
}

// Several parts are joined by colons, with a backslash before any colon or backslash of their own.
bool RecordBuilder::ReadTradeId(const Fields& fields, Arena& arena, Id& id,
                                Problem& problem) const {
  if (!CheckPresent(fields, stream_.identity(), problem)) return false;
  std::array<char, kMaxIdParts * (2 * Id::kMaxTextBytes + 1)> joined;
  char* end = joined.data();
  for (size_t part = 0; part < stream_.id_parts(); ++part) {
    const Role role = Stream::IdRole(part);
    id = {};
    if (!values_.ReadId(role, fields[role], arena, id, problem)) return false;
    if (id.null() || fields[role].unavailable()) {
      return values_.Reject(role, fields[role], "leaves the trade without an id", problem);
    }
    if (stream_.id_parts() == 1) return true;
    std::array<char, Id::kMaxTextBytes> text;
    for (const char c : std::string_view(text.data(), id.PutText(text.data()))) {
      if (c == ':' || c == '\\') *end++ = '\\';
      *end++ = c;
    }
    *end++ = ':';
  }
  const std::string_view text(joined.data(), end - 1);
  if (text.size() > Id::kMaxTextBytes) {
    return problem.Set("bad_id", fmt::format("The fields of trades.fields.id come to {} bytes; the "
                                             "limit is {}.",
                                             text.size(), Id::kMaxTextBytes));
  }
  id = Id::FromText(text, arena);
  return true;
}

TradeVersion::Parts RecordBuilder::FailedFilters(const Fields& fields, RoleSet kept) const {
  TradeVersion::Parts failed = 0;
  ForEachRole(filter_roles_ & ~kept, [&](Role role) {
    if (!filters_[role - stream_.FilterRole(0)].Passes(fields[role])) failed |= PartsOf(role);
  });
  return failed;
}

TradeVersion::Parts RecordBuilder::PartsOf(Role role) const {
  using Version = TradeVersion;
  constexpr std::array<Version::Parts, kAmount + 1> kParts = {Version::kBuyer, Version::kSeller,
                                                              Version::kDay | Version::kCut,
                                                              Version::kCount, Version::kAmount};
  return role <= kAmount ? kParts[role] : Version::Filter(role - stream_.FilterRole(0));
}

RoleSet RecordBuilder::TakeKept(Fields& fields, RoleSet roles, bool partial) {
  RoleSet kept = 0;
  ForEachRole(roles, [&](Role role) {
    if (fields[role].kind == Kind::kAbsent ? partial : fields[role].unavailable()) {
      fields[role].kind = Kind::kAbsent;
      kept |= Only(role);
    }
  });
  return kept;
}

[[gnu::noinline]] uint32_t RecordBuilder::LetterFor(RoleSet kept, Chunk& chunk) {
  if (letter_) return *letter_;
  letter_ = static_cast<uint32_t>(chunk.provisional.size());
  chunk.provisional.push_back(
      {.stream = std::string(stream_.name()),
       .reason = "nothing_held",
       .message = fmt::format(
           "The update does not say what {} is, and no earlier version is held to supply it. Send "
           "the whole row, as a snapshot or a full row image does.",
           Printable(stream_.FieldFor(static_cast<Role>(std::countr_zero(kept)))))});
  return *letter_;
}

bool RecordBuilder::CheckPresent(const Fields& fields, RoleSet roles, Problem& problem) const {
  for (; roles != 0; roles &= roles - 1) {
    const auto role = static_cast<Role>(std::countr_zero(roles));
    if (fields[role].kind != Kind::kAbsent) continue;
    return problem.Set("missing_field",
                       fmt::format("The record has no {}. If it has another name, set {}.",
                                   Printable(stream_.FieldFor(role)), stream_.OptionFor(role)));
  }
  return true;
}

}  // namespace tiermix::ingest
