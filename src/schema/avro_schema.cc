#include "schema/avro_schema.h"

#include <simdjson.h>

#include <algorithm>
#include <charconv>
#include <map>
#include <set>
#include <string_view>

#include "schema/time_names.h"

// Debian's Avro library drops logical types when it parses a schema, so this reads the JSON itself.
namespace tiermix::schema {
namespace {

using Json = simdjson::dom::element;

struct Primitive {
  std::string_view name;
  Wire wire;
  Meaning meaning;
};

constexpr Primitive kPrimitives[] = {
    {"null", Wire::kNothing, Meaning::kNull},   {"boolean", Wire::kVarint, Meaning::kBoolean},
    {"int", Wire::kZigzag, Meaning::kSigned},   {"long", Wire::kZigzag, Meaning::kSigned},
    {"float", Wire::kFixed32, Meaning::kFloat}, {"double", Wire::kFixed64, Meaning::kDouble},
    {"bytes", Wire::kBytes, Meaning::kBinary},  {"string", Wire::kBytes, Meaning::kText},
};

// Empty if there is no such text.
std::string_view TextAt(Json json, std::string_view key) {
  std::string_view text;
  return json[key].get(text) == simdjson::SUCCESS ? text : "";
}

template <typename T>
T Needed(Json json, std::string_view key, std::string_view owner) {
  T value;
  if (json[key].get(value) != simdjson::SUCCESS) {
    throw Unusable("{:?} has no valid \"{}\"", owner, key);
  }
  return value;
}

int DecimalScale(Json json) {
  constexpr int kMaxScale = 1000;
  const auto given = json["scale"];
  int64_t scale = 0;
  std::string_view text = "0";
  bool valid = true;
  if (given.error() == simdjson::SUCCESS) {
    valid = given.get(scale) == simdjson::SUCCESS;
  } else if (json["connect.parameters"]["scale"].get(text) == simdjson::SUCCESS) {
    valid = std::from_chars(text.begin(), text.end(), scale).ec == std::errc();
  }
  if (!valid || scale < -kMaxScale || scale > kMaxScale) {
    throw Unusable("a decimal's scale is not a whole number from -{0} to {0}", kMaxScale);
  }
  return static_cast<int>(scale);
}

// As Avro's specification asks, a logical type that is unknown or does not fit is ignored.
void ApplyLogicalType(Json json, Type& type) {
  for (const std::string_view name : {TextAt(json, "logicalType"), TextAt(json, "connect.name")}) {
    const std::optional<TimeName> time = FindTimeName(name);
    const bool bytes = type.name == "bytes" || type.wire == Wire::kFixedBytes;
    if (time && type.wire == Wire::kZigzag) {
      type.meaning = time->meaning;
      type.scale = time->scale;
    } else if (bytes && (name == "decimal" || name == "org.apache.kafka.connect.data.Decimal")) {
      type.meaning = Meaning::kDecimal;
      type.scale = DecimalScale(json);
    } else if (bytes && name == "big-decimal") {
      type.meaning = Meaning::kOther;
    } else if (type.name == "string" &&
               (name == "io.debezium.time.IsoTimestamp" || name == "io.debezium.time.IsoDate")) {
      type.meaning = Meaning::kLocalText;
    } else if (name == "uuid" && type.size == 16) {
      type.meaning = Meaning::kUuid;
    }
  }
}

void RecognizeRecord(Type& type) {
  const auto is = [&](size_t index, std::string_view name, Wire wire) {
    return type.members[index].name == name && type.members[index].type->wire == wire;
  };
  if (type.name == "io.debezium.data.VariableScaleDecimal" && type.members.size() == 2 &&
      is(0, "scale", Wire::kZigzag) && is(1, "value", Wire::kBytes)) {
    type.meaning = Meaning::kVariableDecimal;
    type.parts = {1, 0};
  }
  // So that every value which is walked takes a byte, and the work is bounded by a record's size.
  const auto empty = [](const Member& member) { return member.type->wire == Wire::kNothing; };
  if (std::ranges::all_of(type.members, empty)) type.wire = Wire::kNothing;
}

class AvroParser {
 public:
  explicit AvroParser(Schema& schema) : schema_(schema) {}

  // `space` is the enclosing namespace.
  const Type* Parse(Json json, const std::string& space) {
    if (json.is_string()) return Find(json.get_string().value_unsafe(), space);
    if (json.is_array()) return ParseUnion(json.get_array().value_unsafe(), space);
    const Json inner = Needed<Json>(json, "type", "a type");
    if (!inner.is_string()) return Parse(inner, space);
    const std::string_view kind = inner.get_string().value_unsafe();
    if (kind == "record" || kind == "error") return ParseRecord(json, space);
    if (kind == "enum") return ParseEnum(json, space);
    if (kind == "fixed") return ParseFixed(json, space);
    if (kind == "array" || kind == "map") {
      const Type* items =
          Parse(Needed<Json>(json, kind == "map" ? "values" : "items", kind), space);
      return &Add({.wire = kind == "map" ? Wire::kMap : Wire::kArray,
                   .name = std::string(kind),
                   .members = {{.type = items}}});
    }
    Type* primitive = AddPrimitive(kind);
    if (primitive == nullptr) return Find(kind, space);
    ApplyLogicalType(json, *primitive);
    return primitive;
  }

  void NextSource() { defined_here_.clear(); }

 private:
  Type& Add(Type type) { return schema_.types.emplace_back(std::move(type)); }

  Type* AddPrimitive(std::string_view name) {
    const auto* found = std::ranges::find(kPrimitives, name, &Primitive::name);
    if (found == std::end(kPrimitives)) return nullptr;
    return &Add({found->wire, found->meaning, std::string(name)});
  }

  static std::string FullName(std::string_view name, std::string_view space) {
    if (space.empty() || name.find('.') != std::string_view::npos) return std::string(name);
    return fmt::format("{}.{}", space, name);
  }

  const Type* Find(std::string_view name, const std::string& space) {
    if (const Type* primitive = AddPrimitive(name)) return primitive;
    for (const std::string& full : {FullName(name, space), std::string(name)}) {
      if (const auto found = named_.find(full); found != named_.end()) return found->second;
    }
    throw Unusable("the type {:?} is used before it is defined", name);
  }

  // Two references may each define a type that they share.
  Type& Define(Json json, const std::string& space, Wire wire, Meaning meaning) {
    const bool has_space = json["namespace"].is_string();
    const std::string name = FullName(Needed<std::string_view>(json, "name", "a named type"),
                                      has_space ? TextAt(json, "namespace") : space);
    if (!defined_here_.insert(name).second) throw Unusable("{:?} is defined twice", name);
    Type& type = Add({wire, meaning, name});
    named_[name] = &type;
    return type;
  }

  const Type* ParseUnion(simdjson::dom::array branches, const std::string& space) {
    Type& type = Add({.wire = Wire::kUnion, .name = "union"});
    for (const Json branch : branches) type.members.push_back({.type = Parse(branch, space)});
    return &type;
  }

  const Type* ParseRecord(Json json, const std::string& space) {
    Type& type = Define(json, space, Wire::kRecord, Meaning::kOther);
    const size_t dot = type.name.rfind('.');
    const std::string inner_space = dot == std::string::npos ? "" : type.name.substr(0, dot);
    for (const Json field : Needed<simdjson::dom::array>(json, "fields", type.name)) {
      Member member{std::string(Needed<std::string_view>(field, "name", type.name))};
      member.type = Parse(Needed<Json>(field, "type", member.name), inner_space);
      if (simdjson::dom::array aliases; field["aliases"].get(aliases) == simdjson::SUCCESS) {
        for (const Json alias : aliases) {
          if (alias.is_string()) member.aliases.emplace_back(alias.get_string().value_unsafe());
        }
      }
      type.members.push_back(std::move(member));
    }
    RecognizeRecord(type);
    return &type;
  }

  const Type* ParseEnum(Json json, const std::string& space) {
    Type& type = Define(json, space, Wire::kZigzag, Meaning::kEnum);
    for (const Json symbol : Needed<simdjson::dom::array>(json, "symbols", type.name)) {
      if (!symbol.is_string()) throw Unusable("{:?} has a symbol that is not text", type.name);
      type.symbols.push_back(
          {std::ssize(type.symbols), std::string(symbol.get_string().value_unsafe())});
    }
    return &type;
  }

  const Type* ParseFixed(Json json, const std::string& space) {
    Type& type = Define(json, space, Wire::kFixedBytes, Meaning::kBinary);
    const auto size = Needed<uint64_t>(json, "size", type.name);
    if (size > INT32_MAX) throw Unusable("{:?} has no valid \"size\"", type.name);
    type.size = static_cast<uint32_t>(size);
    ApplyLogicalType(json, type);
    if (size == 0) type = {Wire::kNothing, Meaning::kNull, type.name};
    return &type;
  }

  Schema& schema_;
  std::map<std::string, const Type*> named_;
  std::set<std::string> defined_here_;
};

}  // namespace

std::shared_ptr<const Schema> ParseAvro(std::span<const Source> sources) {
  // A nested record takes an object, a list of fields, a field and perhaps a union.
  constexpr size_t kMaxJsonDepth = size_t{4} * kMaxNesting;
  auto schema = std::make_shared<Schema>(Language::kAvro);
  AvroParser parser(*schema);
  for (const Source& source : sources) {
    simdjson::dom::parser json_parser;
    Json json;
    simdjson::error_code error = json_parser.allocate(source.text.size(), kMaxJsonDepth);
    if (!error) error = json_parser.parse(source.text).get(json);
    if (error == simdjson::DEPTH_ERROR) throw Unusable("it is nested over {} deep", kMaxNesting);
    if (error) throw Unusable("it is not valid JSON");
    parser.NextSource();
    schema->roots = {parser.Parse(json, "")};
  }
  return schema;
}

}  // namespace tiermix::schema
