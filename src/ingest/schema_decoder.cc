#include "ingest/schema_decoder.h"

#include <absl/container/flat_hash_map.h>
#include <fmt/core.h>

#include <optional>
#include <utility>

#include "base/errors.h"
#include "ingest/key_reader.h"
#include "ingest/plan_reader.h"
#include "ingest/text.h"
#include "schema/frame.h"
#include "schema/registry.h"

namespace tiermix::ingest {
namespace {

using schema::Language;
using schema::Type;
using Use = SchemaPlan::Use;

// The plans that one thread has compiled for one use. Each branch of a union at the root has its
// own, so that a field which one lacks is not taken for a null.
class Readers {
 public:
  Readers(const Stream& stream, Use use) : stream_(stream), use_(use) {}

  // Null, with `problem` set, if `type` cannot give what the stream needs.
  PlanReader* Find(const NamedSchema& named, const Type& type, Problem& problem) {
    if (&type != last_type_) {
      last_ = &Compile(named, type);
      last_type_ = &type;
    }
    if (!last_->reader) problem.Set("missing_field", last_->refusal);
    return last_->reader.get();
  }

 private:
  struct Entry {
    std::unique_ptr<PlanReader> reader;
    std::string refusal;
  };

  [[gnu::noinline]] const Entry& Compile(const NamedSchema& named, const Type& type) {
    const auto [found, is_new] = entries_.try_emplace(&type);
    Entry& entry = found->second;
    if (!is_new) return entry;
    try {
      auto reader = std::make_unique<PlanReader>(stream_, *named.schema, type, use_, named.place);
      // The change rules judge a table's rows, as in JSON: a deletion needs no more than its id.
      if (use_ == Use::kValue && !reader->plan().names_table()) {
        RequireFields(stream_, reader->plan(), type, named.place);
      }
      entry.reader = std::move(reader);
    } catch (const UsageError& refusal) {
      entry.refusal = refusal.what();
    }
    return entry;
  }

  const Stream& stream_;
  Use use_;
  absl::flat_hash_map<const Type*, Entry> entries_;
  const Type* last_type_ = nullptr;
  const Entry* last_ = nullptr;
};

class SchemaDecoder : public Decoder {
 public:
  SchemaDecoder(const Stream& stream, const Dialect& dialect, std::unique_ptr<Decoder> json)
      : stream_(stream),
        given_(dialect.schema),
        registry_(dialect.registry),
        json_(std::move(json)),
        values_(stream, Use::kValue),
        keys_(stream, Use::kKey),
        json_keys_(stream) {}

  bool Decode(std::string_view record, Decoded& decoded, Problem& problem) override {
    const std::optional<uint32_t> id = schema::FramedId(record);
    if (id && registry_) return DecodeFramed(*id, record, decoded, problem);
    if (json_) return json_->Decode(record, decoded, problem);
    if (!given_.schema) {
      return problem.Set("malformed",
                         fmt::format("The record does not start with a schema's id in the "
                                     "registry. If its topic has none, set {}.schema.",
                                     stream_.name()));
    }
    if (id) return DecodeLookalike(record, decoded, problem);
    return Read(given_, given_.type, record, decoded, problem);
  }

  bool DecodeKey(std::string_view key, DecodedKey& decoded) override {
    const std::optional<uint32_t> id = schema::FramedId(key);
    if (!id || !registry_) return false;
    Problem ignored;
    const NamedSchema* named = Registered(*id, ignored);
    if (named != nullptr && named->schema->language == Language::kJson) {
      json_keys_.Read(key.substr(schema::kFrameBytes), decoded);
      return true;
    }
    const Type* type = named ? TakeBranch(TakeFrame(*named->schema, key), key) : nullptr;
    PlanReader* reader = type ? keys_.Find(*named, *type, ignored) : nullptr;
    if (reader == nullptr || !reader->ReadKey(key, decoded)) {
      decoded.whole = {Field::Kind::kOther, "a key that no schema in the registry fits"};
    }
    return true;
  }

 private:
  bool Read(const NamedSchema& named, const Type* type, std::string_view record, Decoded& decoded,
            Problem& problem) {
    type = TakeBranch(type, record);
    if (type == nullptr) {
      constexpr std::string_view kIfAmbiguous =
          ", or has two that fit: declare nested messages above their parent's map<> fields";
      const bool protobuf = named.schema->language == Language::kProtobuf;
      return problem.Set("malformed", fmt::format("{} has no such type as the record names{}.",
                                                  named.place, protobuf ? kIfAmbiguous : ""));
    }
    const std::string& wanted = stream_.options().message;
    if (type != named.type && !wanted.empty() && !IsCalled(*type, wanted)) {
      decoded.op = Op::kNothing;
      return true;
    }
    PlanReader* reader = values_.Find(named, *type, problem);
    return reader != nullptr && reader->ReadValue(record, decoded, problem);
  }

  bool DecodeFramed(uint32_t id, std::string_view record, Decoded& decoded, Problem& problem) {
    const NamedSchema* named = Registered(id, problem);
    if (named == nullptr) return false;
    if (named->schema->language == Language::kJson) {
      if (json_) return json_->Decode(record.substr(schema::kFrameBytes), decoded, problem);
      return problem.Set("malformed", fmt::format("{} is a JSON schema. Set {}.format to \"json\".",
                                                  named->place, stream_.name()));
    }
    const Type* type = TakeFrame(*named->schema, record);
    return Read(*named, type, record, decoded, problem);
  }

  // For a record that starts as a framed one does. No Protobuf message can, but an Avro record may.
  bool DecodeLookalike(std::string_view record, Decoded& decoded, Problem& problem) {
    if (given_.schema->language == Language::kAvro) {
      if (Read(given_, given_.type, record, decoded, problem)) return true;
    } else if (!stream_.options().schema.empty() &&
               TakeFrame(*given_.schema, record) == given_.type) {
      return Read(given_, given_.type, record, decoded, problem);
    }
    return problem.Set("malformed",
                       fmt::format("The record seems to name its schema in a registry. Set "
                                   "schema_registry.url, and not {}.schema.",
                                   stream_.name()));
  }

  // The result lasts until the next call.
  const NamedSchema* Registered(uint32_t id, Problem& problem) {
    if (const auto known = registered_.find(id); known != registered_.end()) return &known->second;
    schema::Registry::Answer answer = registry_->Find(id);
    if (!answer.schema) {
      problem.Set("bad_schema", fmt::format("The record names schema {}, but {}. Check its writer, "
                                            "and schema_registry.url.",
                                            id, answer.problem));
      return nullptr;
    }
    return &(registered_[id] = {std::move(answer.schema), nullptr, fmt::format("Schema {}", id)});
  }

  const Stream& stream_;
  const NamedSchema given_;
  const std::shared_ptr<schema::Registry> registry_;
  const std::unique_ptr<Decoder> json_;
  absl::flat_hash_map<uint32_t, NamedSchema> registered_;
  Readers values_;
  Readers keys_;
  KeyReader json_keys_;
};

}  // namespace

std::unique_ptr<Decoder> MakeSchemaDecoder(const Stream& stream, const Dialect& dialect,
                                           std::unique_ptr<Decoder> json) {
  return std::make_unique<SchemaDecoder>(stream, dialect, std::move(json));
}

}  // namespace tiermix::ingest
