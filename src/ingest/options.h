#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/day.h"
#include "schema/registry_options.h"

namespace tiermix {

enum class InputFormat : uint8_t {
  kJson,
  kCsv,
  kTsv,
  kHive,
  kProtobuf,
  kAvro,
  kDebezium,  // In JSON or in Avro.
  kCanal,
  kMaxwell,
};

inline constexpr std::array<std::string_view, 9> kInputFormatNames = {
    "json", "csv", "tsv", "hive", "protobuf", "avro", "debezium", "canal", "maxwell"};

constexpr std::string_view Name(InputFormat format) {
  return kInputFormatNames[static_cast<size_t>(format)];
}

inline bool IsChangeFormat(InputFormat format) { return format >= InputFormat::kDebezium; }

// Where a numeric time counts from: the start of 1970 in UTC, or on the window's own clock.
enum class Epoch : uint8_t { kUtc, kLocal };

// Where a record keeps one of its values.
struct FieldName {
  std::string name;    // Empty if there is no such field.
  bool named = false;  // By the user, so records must have it even if it is optional.
};

// A stream reads the fields that it has a use for.
struct FieldNames {
  FieldName buyer{"buyer_id"};
  FieldName seller{"seller_id"};
  FieldName time{"ts"};
  FieldName count{"pay_cnt"};
  FieldName amount{"amount"};
  FieldName level{"sale_level"};
  std::vector<std::string> id;  // Together, a trade's id. Empty if trades have none.
};

inline constexpr std::string_view kTopicPrefix = "kafka:";

inline bool IsTopic(std::string_view source) { return source.starts_with(kTopicPrefix); }

// The keys that [trades] and [sellers] share. Text is as the user wrote it, and empty if not set;
// CheckSources judges it.
struct StreamOptions {
  std::vector<std::string> sources;   // "kafka:TOPIC", a file, a folder or "-".
  std::optional<InputFormat> format;  // If not set, a file's extension or first bytes decide.
  FieldNames fields;
  std::vector<std::string> columns;  // For text that has no header.
  std::string time_format;
  std::string decimal_mark;
  std::string encoding;
  std::map<std::string, std::vector<std::string>> where;  // By field, the values that count.
  std::vector<std::string> tables;                        // Patterns.
  std::optional<int> decimal_scale;
  std::optional<Epoch> epoch;
  bool ignore_truncation = false;  // on_truncate
  std::string schema;              // A .proto, a descriptor set or an .avsc.
  std::string message;

  std::vector<std::string> topics() const {
    std::vector<std::string> names;
    for (const std::string& source : sources) {
      if (IsTopic(source)) names.push_back(source.substr(kTopicPrefix.size()));
    }
    return names;
  }

  bool has_changes() const { return format && IsChangeFormat(*format); }
  bool has_topic() const { return std::ranges::any_of(sources, IsTopic); }
  bool has_files() const { return !std::ranges::all_of(sources, IsTopic); }
};

struct IngestOptions {
  StreamOptions trades;
  StreamOptions sellers;
  RegistryOptions registry;
  std::string from;              // trades.from
  std::string until;             // trades.until
  bool replace_sellers = false;  // sellers.mode
  std::optional<Day> as_of;
  bool until_end = false;

  bool has_topic() const { return trades.has_topic() || sellers.has_topic(); }
  // The job is a daemon.
  bool endless() const { return has_topic() && !until_end; }
  bool has_trade_ids() const { return !trades.fields.id.empty(); }
  // The trades are a table already summed over the window.
  bool timeless_trades() const { return trades.fields.time.name.empty(); }
};

}  // namespace tiermix
