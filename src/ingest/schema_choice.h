#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/clock.h"
#include "ingest/decoder.h"

// Which schema a source's records are read by. Each of these throws UsageError for a schema that
// cannot be read, or that lacks a field.
namespace tiermix::ingest {

// The stream's `schema`, or else tiermix's own messages.
NamedSchema ProtobufFileSchema(const Stream& stream);

// The one in the header of the Avro file called `name`.
NamedSchema AvroFileSchema(const Stream& stream, const std::string& name, std::string_view json);

// Gives a topic's dialect the schema and the registry that it has a use for.
void ChooseTopicSchema(const Stream& stream, Dialect& dialect);

// Keeps a topic's record from being read until the registry has said what its schemas are. So an
// outage holds the topic where it is, and the rest of the job goes on. Not thread-safe.
class SchemaGate {
 public:
  // Admits everything.
  SchemaGate() = default;
  // `stream` must outlive the gate.
  SchemaGate(const Stream& stream, const Dialect& dialect);

  // Waits at most `wait`. Throws what Registry::Await does.
  bool Admits(std::string_view key, std::optional<std::string_view> value, Duration wait) {
    return !registry_ || AwaitSchemas(key, value, wait);
  }

 private:
  bool AwaitSchemas(std::string_view key, std::optional<std::string_view> value, Duration wait);
  bool AwaitSchema(std::string_view record, bool is_value, Duration wait);

  const Stream* stream_ = nullptr;
  std::shared_ptr<schema::Registry> registry_;
  bool reads_every_key_ = false;
  std::vector<uint32_t> known_;  // Sorted.
};

}  // namespace tiermix::ingest
