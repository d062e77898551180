#pragma once

#include <algorithm>
#include <optional>
#include <string_view>

#include "schema/schema.h"

namespace tiermix::schema {

// An integer that is a time, by its name in Avro or in Kafka Connect.
struct TimeName {
  std::string_view name;
  Meaning meaning;
  int scale = 0;
};

inline std::optional<TimeName> FindTimeName(std::string_view name) {
  static constexpr TimeName kNames[] = {
      {"date", Meaning::kDate},
      {"timestamp-millis", Meaning::kZonedTime, 3},
      {"timestamp-micros", Meaning::kZonedTime, 6},
      {"timestamp-nanos", Meaning::kZonedTime, 9},
      {"local-timestamp-millis", Meaning::kLocalTime, 3},
      {"local-timestamp-micros", Meaning::kLocalTime, 6},
      {"local-timestamp-nanos", Meaning::kLocalTime, 9},
      {"org.apache.kafka.connect.data.Date", Meaning::kDate},
      {"org.apache.kafka.connect.data.Timestamp", Meaning::kConnectTime, 3},
      {"io.debezium.time.Date", Meaning::kDate},
      {"io.debezium.time.Timestamp", Meaning::kLocalTime, 3},
      {"io.debezium.time.MicroTimestamp", Meaning::kLocalTime, 6},
      {"io.debezium.time.NanoTimestamp", Meaning::kLocalTime, 9},
  };
  const auto* found = std::ranges::find(kNames, name, &TimeName::name);
  return found == std::end(kNames) ? std::nullopt : std::optional(*found);
}

}  // namespace tiermix::schema
