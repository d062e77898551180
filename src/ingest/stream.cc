#include "ingest/stream.h"

#include <absl/strings/ascii.h>

#include <algorithm>

#include "base/errors.h"
#include "ingest/text.h"
#include "ingest/transcoder.h"

namespace tiermix::ingest {
namespace {

// Matched exactly, since a column called "deleted" may mean anything.
constexpr std::string_view kDeletedField = "__deleted";
constexpr std::array<std::string_view, kFirstExtra> kRoleNames = {
    "buyer", "seller", "time", "count", "amount", "level", "deleted"};

}  // namespace

std::string Folded(std::string_view name) {
  std::string folded;
  AppendFolded(name, folded);
  return folded;
}

void AppendFolded(std::string_view name, std::string& out) {
  for (const char c : Trim(name)) {
    if (!IsSpace(c) && c != '-' && c != '_') out += absl::ascii_tolower(c);
  }
}

Stream::Stream(StreamKind kind, Carrier carrier, const IngestOptions& ingest,
               const TableShape& shape, TimeCut cut)
    : kind_(kind),
      options_(trades() ? ingest.trades : ingest.sellers),
      registry_(ingest.registry),
      calendar_(shape.timezone),
      levels_(shape.levels),
      amount_scale_(shape.amount_scale),
      as_of_(ingest.as_of),
      cut_(cut),
      split_(trades() && carrier == Carrier::kTopics && !shape.share.whole()) {
  const FieldNames& fields = options_.fields;
  Assign(kSeller, fields.seller, true, carrier);
  Assign(kTime, fields.time, trades() && !ingest.timeless_trades(), carrier);
  if (trades()) {
    Assign(kBuyer, fields.buyer, true, carrier);
    Assign(kCount, fields.count, false, carrier);
    Assign(kAmount, fields.amount, false, carrier);
    AssignExtras(carrier);
  } else {
    identity_ = Only(kSeller);
    Assign(kLevel, fields.level, true, carrier);
  }
  names_[kDeleted] = kDeletedField;
  CheckSpellings();
}

void Stream::AssignExtras(Carrier carrier) {
  if (id_parts() > kMaxIdParts) {
    throw UsageError("trades.fields.id lists {} fields; the limit is {}.", id_parts(), kMaxIdParts);
  }
  if (filters() > kMaxFilters) {
    throw UsageError("trades.where has {} fields; the limit is {}.", filters(), kMaxFilters);
  }
  size_t extra = 0;
  for (const std::string& name : options_.fields.id) {
    identity_ |= Only(IdRole(extra));
    Assign(IdRole(extra++), {name}, true, carrier);
  }
  for (const auto& [name, values] : options_.where) Assign(IdRole(extra++), {name}, true, carrier);
}

void Stream::Assign(Role role, const FieldName& field, bool needed, Carrier carrier) {
  if (field.name.empty()) {
    if (needed) throw UsageError("{} is empty. Name the field that holds it.", OptionFor(role));
    return;
  }
  names_[role] = field.name;
  // A file has no key or timestamp, but may well have a field called "@timestamp".
  if (carrier == Carrier::kTopics && field.name == "@key") {
    from_key_ |= Only(role);
  } else if (carrier == Carrier::kTopics && field.name == "@timestamp") {
    if (role != kTime) throw UsageError("{} cannot be @timestamp.", OptionFor(role));
    from_timestamp_ |= Only(role);
  } else if (options_.has_changes() && field.name == "@database") {
    from_database_ |= Only(role);
  } else if (options_.has_changes() && field.name == "@table") {
    from_table_ |= Only(role);
  } else {
    AppendFolded(field.name, folded_[role]);
    if (needed || field.named) required_ |= Only(role);
  }
}

void Stream::CheckSpellings() const {
  const std::string& mark = options_.decimal_mark;
  if (!mark.empty() && mark != "." && mark != ",") {
    throw UsageError(R"({}.decimal_mark is {}. Use "." or ",".)", name(), Quoted(mark));
  }
  const std::string& format = options_.time_format;
  if (!format.empty() && format.find('%') == std::string::npos) {
    throw UsageError(R"({}.time_format is {}. Write it in strptime's style, such as "%d/%m/%Y".)",
                     name(), Quoted(format));
  }
  if (format.find("%Z") != std::string::npos) {
    throw UsageError(
        "{}.time_format has %Z, but a name such as CST does not identify a zone. Use %z for an "
        "offset, or spell the name out in the format and set window.timezone.",
        name());
  }
  if (!Transcoder::IsKnown(options_.encoding)) {
    throw UsageError(
        "{}.encoding is {}, which is not known here. `iconv --list` names those that are.", name(),
        Quoted(options_.encoding));
  }
}

RoleSet Stream::RolesOf(std::string_view name, std::string_view folded) const {
  RoleSet roles = Trim(name) == kDeletedField ? Only(kDeleted) : 0;
  if (folded.empty()) return roles;
  for (size_t role = 0; role < role_count(); ++role) {
    if (folded_[role] == folded) roles |= Only(static_cast<Role>(role));
  }
  return roles;
}

bool Stream::WantsInside(std::string_view prefix) const {
  return std::ranges::any_of(folded_, [&](const auto& name) { return name.starts_with(prefix); });
}

std::string Stream::OptionFor(Role role) const {
  if (role >= FilterRole(0)) return "trades.where." + names_[role];
  return fmt::format("{}.fields.{}", name(), role < kFirstExtra ? kRoleNames[role] : "id");
}

void Stream::FailForMissing(std::string_view place, RoleSet missing,
                            const std::vector<std::string>& found, std::string_view advice) const {
  constexpr size_t kMaxListed = 40;
  std::string wanted;
  ForEachRole(missing, [&](Role role) {
    wanted += fmt::format("{}{} ({})", wanted.empty() ? "" : " or ", Quoted(names_[role]),
                          OptionFor(role));
  });
  std::string listed = found.empty() ? "none" : "";
  for (size_t i = 0; i < found.size() && i <= kMaxListed; ++i) {
    listed += (i == 0 ? "" : ", ") + (i == kMaxListed ? "..." : Quoted(found[i]));
  }
  const bool garbled = !std::ranges::all_of(found, IsUtf8);
  throw UsageError("{} has no field {}. It has: {}. {}{}", place, wanted, listed,
                   garbled ? fmt::format("That is not UTF-8: set {}.encoding.", name())
                           : fmt::format("Set {} to the right name.",
                                         std::has_single_bit(missing) ? "that key" : "each key"),
                   advice);
}

}  // namespace tiermix::ingest
