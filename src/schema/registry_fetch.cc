#include "schema/registry_fetch.h"

#include <absl/strings/ascii.h>
#include <simdjson.h>

#include <set>
#include <string_view>
#include <vector>

#include "schema/avro_schema.h"
#include "schema/protobuf_schema.h"

namespace tiermix::schema {
namespace {

using simdjson::SUCCESS;

std::string PercentEncoded(std::string_view text) {
  std::string encoded;
  for (const char c : text) {
    const bool plain = absl::ascii_isalnum(c) || c == '-' || c == '_' || c == '.';
    encoded += plain ? std::string(1, c) : fmt::format("%{:02X}", static_cast<uint8_t>(c));
  }
  return encoded;
}

// Lists a schema after those that it refers to.
class Gatherer {
 public:
  explicit Gatherer(RegistryGet get) : get_(get) {}

  // Returns the schema's language, as the registry spells it.
  std::string Add(const std::string& name, const std::string& body, int depth) {
    bytes_ += body.size();
    if (bytes_ > kMaxSchemaBytes) {
      throw Unusable("it is over {} MiB, the limit", kMaxSchemaBytes >> 20);
    }
    if (depth > kMaxNesting || seen_.size() > kMaxSchemaFiles) {
      throw Unusable("it has over {} references, or they are over {} deep", kMaxSchemaFiles,
                     kMaxNesting);
    }
    simdjson::dom::parser parser;
    const auto json = parser.parse(body);
    std::string_view text;
    std::string_view language;
    if (json["schema"].get(text) != SUCCESS) throw Unusable("the reply has no schema");
    if (json["schemaType"].get(language) != SUCCESS) language = "AVRO";
    simdjson::dom::array references;
    if (language != "JSON" && json["references"].get(references) == SUCCESS) {
      for (const simdjson::dom::element reference : references) AddReference(reference, depth + 1);
    }
    sources_.push_back({name, std::string(text)});
    return std::string(language);
  }

  const std::vector<Source>& sources() const { return sources_; }

 private:
  void AddReference(simdjson::dom::element reference, int depth) {
    std::string_view name;
    std::string_view subject;
    int64_t version = 0;
    if (reference["name"].get(name) != SUCCESS || reference["subject"].get(subject) != SUCCESS ||
        reference["version"].get(version) != SUCCESS) {
      throw Unusable("a reference lacks its name, subject or version");
    }
    if (!seen_.emplace(name).second) return;
    // Records outlive a soft deletion.
    const std::optional<std::string> body = get_(
        fmt::format("/subjects/{}/versions/{}?deleted=true", PercentEncoded(subject), version));
    if (!body) {
      throw Unusable("it refers to version {} of {:?}, which the registry does not have", version,
                     subject);
    }
    Add(std::string(name), *body, depth);
  }

  RegistryGet get_;
  std::vector<Source> sources_;
  std::set<std::string> seen_;
  size_t bytes_ = 0;
};

}  // namespace

std::shared_ptr<const Schema> FetchSchema(uint32_t id, RegistryGet get) {
  // A registry takes such a number for a bad path, which cannot be told from an outage.
  if (id > INT32_MAX) return nullptr;
  const std::optional<std::string> body = get(fmt::format("/schemas/ids/{}", id));
  if (!body) return nullptr;
  Gatherer gatherer(get);
  const std::string language = gatherer.Add(fmt::format("schema {}", id), *body, 0);
  if (language == "AVRO") return ParseAvro(gatherer.sources());
  if (language == "PROTOBUF") return ParseProtobuf(gatherer.sources());
  if (language == "JSON") return std::make_shared<Schema>(Language::kJson);
  throw Unusable("its type, {:?}, is none of AVRO, PROTOBUF and JSON", language);
}

bool HoldsSchema(const std::string& body) {
  simdjson::dom::parser parser;
  return body.size() > kMaxSchemaBytes || parser.parse(body)["schema"].is_string();
}

// The codes are for a subject, a version and a schema.
bool SaysNotFound(const std::string& body) {
  simdjson::dom::parser parser;
  int64_t code = 0;
  return parser.parse(body)["error_code"].get(code) == SUCCESS && code >= 40401 && code <= 40403;
}

}  // namespace tiermix::schema
