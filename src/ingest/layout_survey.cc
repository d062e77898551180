#include "ingest/layout_survey.h"

#include <fmt/core.h>

#include <algorithm>

#include "ingest/change_decoders.h"
#include "ingest/json_decoder.h"
#include "ingest/schema_plan.h"
#include "ingest/text.h"
#include "schema/frame.h"
#include "schema/registry.h"

namespace tiermix::ingest {
namespace {

// True for "amount_usd" and for "amout": `name` holds `wanted`, or is a slip of the hand from it.
bool Resembles(std::string_view name, std::string_view wanted) {
  constexpr size_t kSlipBytes = 2;
  if (wanted.size() <= 2 * kSlipBytes) return false;
  if (name.find(wanted) != std::string_view::npos) return true;
  while (!name.empty() && !wanted.empty() && name.front() == wanted.front()) {
    name.remove_prefix(1);
    wanted.remove_prefix(1);
  }
  while (!name.empty() && !wanted.empty() && name.back() == wanted.back()) {
    name.remove_suffix(1);
    wanted.remove_suffix(1);
  }
  return std::max(name.size(), wanted.size()) <= kSlipBytes;
}

std::string_view Fallback(Role role) {
  if (role == kCount) return "every count is 1";
  return role == kAmount ? "every amount is 0" : "records apply in the order that they come";
}

std::string InWords(const Dialect& dialect) {
  constexpr std::string_view kFormatNames[] = {"JSON", "CSV",      "TSV",   "Hive text", "Protobuf",
                                               "Avro", "Debezium", "Canal", "Maxwell"};
  static_assert(std::size(kFormatNames) == kInputFormatNames.size());
  std::string text(kFormatNames[static_cast<size_t>(dialect.format)]);
  if (dialect.delimited()) text += ", separated by " + Quoted({&dialect.separator, 1});
  return dialect.encoding.empty() ? text : fmt::format("{}, in {}", text, dialect.encoding);
}

// Less those that are read under another name, or as a part of something else.
std::vector<std::string> MemberNames(const Stream& stream, const schema::Type& record) {
  const auto wanted = [&](const auto& name) { return stream.RolesOf(name, Folded(name)) != 0; };
  std::vector<std::string> names;
  for (int index = 0; const schema::Member& member : record.members) {
    if (std::ranges::count(record.members, index++, &schema::Member::scale_member) == 0 &&
        std::ranges::none_of(member.aliases, wanted) &&
        !stream.WantsInside(Folded(member.name + '.'))) {
      names.push_back(member.name);
    }
  }
  return names;
}

}  // namespace

LayoutSurvey::LayoutSurvey(const Stream& stream, Dialect dialect,
                           const std::vector<std::string>& header)
    : stream_(stream), dialect_(std::move(dialect)), format_(InWords(dialect_)) {
  if (!dialect_.delimited()) return;
  names_ = stream.options().columns.empty() ? header : stream.options().columns;
  for (const RoleSet roles : dialect_.columns) found_ |= roles;
}

void LayoutSurvey::Add(RecordReader& reader, std::string_view record) {
  constexpr size_t kMaxNames = 1000;
  const RoleSet present = reader.Present();
  found_ |= present;
  // A deletion, or an update that leaves columns out, does not show what the source lacks.
  if (!reader.IsWhole() && (present == 0 || (stream_.required() & ~present) != 0)) return;
  ++records_;
  if (dialect_.delimited()) return;
  for (std::string& name : FieldNames(record)) {
    if (names_.size() < kMaxNames && std::ranges::count(names_, name) == 0) {
      names_.push_back(std::move(name));
    }
  }
}

std::vector<std::string> LayoutSurvey::FieldNames(std::string_view record) {
  const bool changes = IsChangeFormat(dialect_.format);
  NamedSchema named = dialect_.schema;
  if (const auto id = schema::FramedId(record); id && dialect_.registry) {
    named = {dialect_.registry->Find(*id).schema};
    if (named.schema->language == schema::Language::kJson) {
      record.remove_prefix(schema::kFrameBytes);
    } else {
      named.type = TakeFrame(*named.schema, record);
    }
  }
  if (named.type == nullptr) return changes ? ChangeFieldNames(record) : JsonFieldNames(record);

  format_ = fmt::format("{}{}", changes ? "Debezium in " : "",
                        named.schema->language == schema::Language::kAvro ? "Avro" : "Protobuf");
  const schema::Type* row = TakeBranch(named.type, record);
  if (row == nullptr || row->wire != schema::Wire::kRecord) return {};
  format_ += ", as " + Printable(row->name);
  const auto after = std::ranges::find(row->members, "after", &schema::Member::name);
  if (changes && after != row->members.end()) row = &Unwrapped(*after->type);
  return MemberNames(stream_, *row);
}

SourceLayout LayoutSurvey::Describe(std::string source) const {
  SourceLayout layout{.source = std::move(source), .format = format_};
  for (const std::string& name : names_) {
    if (!name.empty() && stream_.RolesOf(name, Folded(name)) == 0) layout.unread.push_back(name);
  }
  for (size_t index = 0; index < stream_.role_count(); ++index) {
    const auto role = static_cast<Role>(index);
    if (role == kDeleted || stream_.FieldFor(role).empty()) continue;
    layout.fields.push_back(MatchFor(role, layout.unread));
  }
  return layout;
}

SourceLayout::Match LayoutSurvey::MatchFor(Role role,
                                           const std::vector<std::string>& unread) const {
  SourceLayout::Match match{.key = stream_.OptionFor(role), .wanted = stream_.FieldFor(role)};
  const RoleSet beside_fields = stream_.from_key() | stream_.from_timestamp() |
                                stream_.from_database() | stream_.from_table();
  const std::string folded = Folded(match.wanted);
  if (((found_ | beside_fields) & Only(role)) != 0) {
    const auto spelled = std::ranges::find(names_, folded, Folded);
    const bool exact = spelled == names_.end() || std::ranges::count(names_, match.wanted) > 0;
    match.found = exact ? match.wanted : *spelled;
    return match;
  }
  if ((stream_.required() & Only(role)) == 0) match.fallback = Fallback(role);
  const auto near = std::ranges::find_if(
      unread, [&](const std::string& name) { return Resembles(Folded(name), folded); });
  if (near != unread.end()) match.lookalike = *near;
  return match;
}

}  // namespace tiermix::ingest
