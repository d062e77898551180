#include "ingest/connect_schema.h"

#include <absl/strings/escaping.h>

#include <algorithm>
#include <charconv>
#include <optional>
#include <vector>

#include "ingest/json_cursor.h"
#include "schema/time_names.h"

namespace tiermix::ingest {
namespace {

using Kind = Field::Kind;

std::optional<int> ParseScale(std::string_view text) {
  int16_t scale = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), scale);
  return error == std::errc() && end == text.end() ? std::optional<int>(scale) : std::nullopt;
}

}  // namespace

// A struct, or one of its fields.
struct ConnectSchema::Node {
  bool Take(JsonCursor& cursor) {
    if (cursor.Peek() != '{') return cursor.SkipValue();
    return cursor.ForEachMember([&](std::string_view member) {
      if (member == "field") return cursor.TakeText(field);
      if (member == "name") return cursor.TakeText(logical_type);
      if (member == "fields" && cursor.Peek() == '[') {
        return cursor.ForEachElement([&] { return fields.emplace_back().Take(cursor); });
      }
      if (member != "parameters" || cursor.Peek() != '{') return cursor.SkipValue();
      return cursor.ForEachMember([&](std::string_view parameter) {
        return parameter == "scale" ? cursor.TakeText(scale) : cursor.SkipValue();
      });
    });
  }

  Type type() const {
    if (const auto time = schema::FindTimeName(logical_type)) {
      // Debezium writes a column that has no zone as if its clock were in UTC.
      return {time->meaning == schema::Meaning::kDate ? Kind::kDate : Kind::kLocalTime,
              time->scale};
    }
    // It ends in "Z", which it would have in any zone.
    if (logical_type == "io.debezium.time.IsoTimestamp") return {Kind::kText};
    if (logical_type == "io.debezium.time.IsoDate") return {Kind::kText};
    const std::optional<int> places = ParseScale(scale);
    const bool decimal = logical_type == "org.apache.kafka.connect.data.Decimal" && places;
    return decimal ? Type{Kind::kNumber, *places} : Type{};
  }

  std::string_view field;
  std::string_view logical_type;
  std::string_view scale;
  std::vector<Node> fields;
};

ConnectSchema::ConnectSchema(const Stream& stream, std::string_view schema) {
  Arena arena;
  JsonCursor cursor(schema, arena);
  Node root;
  root.Take(cursor);
  const auto image = std::ranges::find_if(root.fields, [](const Node& node) {
    return (node.field == "after" || node.field == "before") && !node.fields.empty();
  });
  Learn(stream, image == root.fields.end() ? root : *image, "");
}

void ConnectSchema::Learn(const Stream& stream, const Node& row, const std::string& prefix) {
  for (const Node& column : row.fields) {
    const std::string name = prefix + std::string(column.field);
    const std::string folded = Folded(name);
    ForEachRole(stream.RolesOf(name, folded) & ~exact_, [&](Role role) {
      types_[role] = column.type();
      if (types_[role].kind != Kind::kAbsent) typed_ |= Only(role);
      if (name == stream.FieldFor(role)) exact_ |= Only(role);
    });
    if (stream.WantsInside(folded + '.')) Learn(stream, column, name + '.');
  }
}

void ConnectSchema::Apply(Fields& fields, Arena& arena) const {
  ForEachRole(typed_, [&](Role role) {
    Field& field = fields[role];
    const Type type = types_[role];
    if (type.kind == Kind::kNumber) {
      DecodeBase64Decimal(field, type.scale, arena);  // With decimal.format=NUMERIC, it is not.
    } else if (type.kind == Kind::kText) {
      if (field.kind == Kind::kText && field.text.ends_with('Z')) field.text.remove_suffix(1);
    } else if (type.kind != Kind::kAbsent && field.kind == Kind::kNumber &&
               field.number.scale == 0) {
      field.kind = type.kind;
      field.number.scale = type.scale;
    }
  });
}

const ConnectSchema& ConnectSchemas::Find(std::string_view schema) {
  constexpr size_t kMaxKnownBytes = size_t{1} << 20;
  if (last_ != nullptr && last_->first == schema) return last_->second;
  auto found = known_.find(schema);
  if (found == known_.end()) {
    if (known_bytes_ > kMaxKnownBytes) {
      known_.clear();
      known_bytes_ = 0;
    }
    known_bytes_ += schema.size() + sizeof(ConnectSchema);
    found = known_.emplace(schema, ConnectSchema(stream_, schema)).first;
  }
  last_ = &*found;
  return found->second;
}

bool DecodeBase64Decimal(Field& field, int scale, Arena& arena) {
  // Abseil forgives missing padding, takes '.' for it and passes spaces; Connect writes none so.
  if (field.kind != Kind::kText || field.text.empty() || field.text.size() % 4 != 0 ||
      std::ranges::any_of(field.text, [](char c) { return c == '.' || IsSpace(c); })) {
    return false;
  }
  std::string bytes;  // Short enough to need no allocation.
  if (!absl::Base64Unescape({field.text.data(), field.text.size()}, &bytes)) return false;
  field = Field::ScaledDecimal(bytes, scale, arena);
  return true;
}

void DecodeVariableDecimal(Field& field, Arena& arena) {
  JsonCursor cursor(field.text, arena);
  std::string_view scale;
  Field value;
  const bool fits = cursor.ForEachMember([&](std::string_view name) {
    return name == "scale" ? cursor.TakeText(scale) : name == "value" && cursor.TakeValue(value);
  });
  const std::optional<int> places = ParseScale(scale);
  if (fits && places && DecodeBase64Decimal(value, *places, arena)) field = value;
}

}  // namespace tiermix::ingest
