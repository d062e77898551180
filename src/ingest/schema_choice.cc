#include "ingest/schema_choice.h"

#include <absl/strings/str_join.h>
#include <spdlog/spdlog.h>

#include <algorithm>

#include "base/errors.h"
#include "ingest/schema_plan.h"
#include "ingest/text.h"
#include "schema/avro_schema.h"
#include "schema/frame.h"
#include "schema/protobuf_schema.h"
#include "schema/registry.h"
#include "schema/schema_file.h"

namespace tiermix::ingest {
namespace {

using schema::Language;
using schema::Type;

void Check(const Stream& stream, const NamedSchema& named) {
  const SchemaPlan plan(stream, *named.schema, *named.type, SchemaPlan::Use::kValue, named.place);
  // Other tables' rows, which will be left out, have other columns.
  if (!plan.names_table() || stream.options().tables.empty()) {
    RequireFields(stream, plan, *named.type, named.place);
  }
}

std::string Listed(const std::vector<const Type*>& types) {
  constexpr size_t kMaxListed = 40;
  std::vector<std::string> names;
  for (const Type* type : types) {
    if (type->wire != schema::Wire::kUnion) {
      names.push_back(Printable(type->name));
      continue;
    }
    for (const schema::Member& branch : type->members) {
      names.push_back(Printable(branch.type->name));
    }
  }
  names.resize(std::min(names.size(), kMaxListed));
  return absl::StrJoin(names, ", ");
}

const Type* ChooseMessage(const Stream& stream, const NamedSchema& named) {
  const std::string& wanted = stream.options().message;
  std::vector<const Type*> found = named.schema->roots;
  if (!wanted.empty()) found = FindRecords(*named.schema, wanted);
  if (found.size() == 1) return found.front();
  throw UsageError("{} has {}. Set {}.message to one of: {}.", named.place,
                   found.empty() ? "no message " + Quoted(wanted) : "several messages",
                   stream.name(), Listed(found.empty() ? named.schema->roots : found));
}

NamedSchema GivenSchema(const Stream& stream, std::optional<Language> language) {
  const std::string& path = stream.options().schema;
  NamedSchema named{.place = Printable(path)};
  try {
    named.schema = schema::ReadSchemaFile(path);
  } catch (const schema::Unusable& cause) {
    throw UsageError("Cannot use {} as {}.schema: {}.", named.place, stream.name(), cause.what());
  }
  if (language && language != named.schema->language) {
    const bool avro = language == Language::kAvro;
    throw UsageError("The {} are {}, but {}.schema, {}, is not. Give {}.", stream.name(),
                     avro ? "Avro" : "Protobuf", stream.name(), named.place,
                     avro ? "an .avsc" : "a .proto or a descriptor set");
  }
  named.type = ChooseMessage(stream, named);
  Check(stream, named);
  return named;
}

}  // namespace

NamedSchema ProtobufFileSchema(const Stream& stream) {
  if (!stream.options().schema.empty()) return GivenSchema(stream, Language::kProtobuf);
  if (!stream.options().message.empty()) {
    throw UsageError("{0}.message is set, but not {0}.schema. Name the file that declares it.",
                     stream.name());
  }
  static const std::shared_ptr<const schema::Schema> kOwn = schema::OwnEvents();
  NamedSchema named{kOwn, kOwn->roots[stream.trades() ? 0 : 1],
                    fmt::format("tiermix/events.proto (the default {}.schema)", stream.name())};
  Check(stream, named);
  return named;
}

NamedSchema AvroFileSchema(const Stream& stream, const std::string& name, std::string_view json) {
  const schema::Source source{name, std::string(json)};
  const auto parsed = schema::ParseAvro({&source, 1});
  NamedSchema named{parsed, parsed->roots.front(), name};
  const bool chosen = named.type->wire == schema::Wire::kUnion && !stream.options().message.empty();
  Check(stream, {parsed, chosen ? ChooseMessage(stream, named) : named.type, name});
  return named;
}

void ChooseTopicSchema(const Stream& stream, Dialect& dialect) {
  const StreamOptions& options = stream.options();
  const bool protobuf = dialect.format == InputFormat::kProtobuf;
  const bool avro = dialect.format == InputFormat::kAvro;
  const bool either = !options.format || dialect.format == InputFormat::kDebezium;
  const bool has_registry = !stream.registry().urls.empty();
  if (!options.schema.empty() && (avro || either)) {
    dialect.schema = GivenSchema(stream, avro ? std::optional(Language::kAvro) : std::nullopt);
  } else if (protobuf && (!options.schema.empty() || !has_registry)) {
    dialect.schema = ProtobufFileSchema(stream);
  } else if (avro && !has_registry) {
    throw UsageError(
        "Avro records cannot be read without their writer's schema. Set schema_registry.url or, "
        "if they have no registry, {}.schema.",
        stream.name());
  }
  // A bare Avro record may start as a frame does, so one topic cannot have both.
  const bool bare_avro =
      dialect.schema.schema && dialect.schema.schema->language == Language::kAvro;
  if (has_registry && !bare_avro) {
    dialect.registry = std::make_shared<schema::Registry>(stream.registry());
  }
}

SchemaGate::SchemaGate(const Stream& stream, const Dialect& dialect)
    : stream_(&stream),
      registry_(dialect.registry),
      reads_every_key_(stream.from_key() != 0 || stream.options().has_changes()) {}

bool SchemaGate::AwaitSchemas(std::string_view key, std::optional<std::string_view> value,
                              Duration wait) {
  return (!value || AwaitSchema(*value, true, wait)) &&
         ((value && !reads_every_key_) || AwaitSchema(key, false, wait));
}

bool SchemaGate::AwaitSchema(std::string_view record, bool is_value, Duration wait) {
  const std::optional<uint32_t> id = schema::FramedId(record);
  if (!id || std::ranges::binary_search(known_, *id)) return true;
  if (!registry_->Await(*id, wait)) return false;
  const std::shared_ptr<const schema::Schema> found = registry_->Find(*id).schema;
  if (!found) return true;
  known_.insert(std::ranges::lower_bound(known_, *id), *id);
  const std::string& wanted = stream_->options().message;
  if (is_value && !wanted.empty() && found->language != Language::kJson &&
      FindRecords(*found, wanted).empty()) {
    spdlog::warn("Leaving out the records of schema {}: it has {}, and {}.message is {}.", *id,
                 Listed(found->roots), stream_->name(), Quoted(wanted));
  }
  return true;
}

}  // namespace tiermix::ingest
