#pragma once

#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace tiermix {

// Where rows or dead letters go.
struct Destination {
  enum class Kind : uint8_t { kStdout, kFile, kTopic };

  // Reads "-", "kafka:TOPIC" or a path. Throws UsageError if it is empty or no legal topic name.
  static Destination Parse(std::string_view text);
  // As Parse reads it.
  std::string ToString() const;

  friend bool operator==(const Destination&, const Destination&) = default;

  Kind kind = Kind::kStdout;
  std::string name;  // The path or the topic.
};

enum class RowFormat : uint8_t { kJson, kCsv, kProtobuf };

inline constexpr std::array<std::string_view, 3> kRowFormatNames = {"json", "csv", "protobuf"};

constexpr std::string_view Name(RowFormat format) {
  return kRowFormatNames[static_cast<size_t>(format)];
}

// The final table, or each change to it as it happens.
enum class Emit : uint8_t { kTable, kChanges };

struct OutputOptions {
  static constexpr size_t kMaxFiles = 10'000;

  // `format` if set, else what a file's extension says, else JSON. Throws UsageError for an
  // extension that promises something else, such as .parquet.
  RowFormat ResolvedFormat() const;

  Destination target;
  std::optional<RowFormat> format;
  Emit emit = Emit::kTable;
  size_t files = 1;
  std::chrono::milliseconds flush{100};
  std::chrono::milliseconds max_flush{5000};
  Destination dead_letter{Destination::Kind::kFile, "tiermix-rejected.jsonl"};
};

}  // namespace tiermix
