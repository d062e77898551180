#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

#include "ingest/options.h"
#include "kafka/client_options.h"
#include "model/day.h"
#include "model/table_shape.h"
#include "operators/join_options.h"
#include "sink/options.h"

namespace tiermix {

// What says which day it is.
enum class WindowClock : uint8_t { kWall, kEvent };

struct StateOptions {
  std::filesystem::path dir;  // Empty for a run that keeps nothing.
  size_t memory_bytes = size_t{2} << 30;
  std::chrono::seconds checkpoint_every{60};
};

struct SnapshotOptions {
  std::filesystem::path dir;
  std::chrono::seconds every{3600};  // Zero for never.
  size_t keep = 24;
};

struct HttpOptions {
  static constexpr uint16_t kDefaultPort = 9480;

  std::string host;  // Empty for no server.
  uint16_t port = kDefaultPort;
  bool chosen = false;  // By the user, so that no other port will do.
  std::string token;
};

struct LogOptions {
  enum class Format : uint8_t { kText, kJson };
  enum class Level : uint8_t { kDebug, kInfo, kWarning, kError };

  Format format = Format::kText;
  Level level = Level::kInfo;
};

// Everything that a run needs to know, with every default resolved.
struct JobOptions {
  // For `run`: the rows on a topic are kept current, in transactions, rather than written once.
  bool journaled() const {
    return output.target.kind == Destination::Kind::kTopic && !state.dir.empty();
  }
  // Rows are published as they change, to the topic or elsewhere.
  bool streaming() const { return journaled() || output.emit == Emit::kChanges; }

  // Those of one task: its share of the table, and its folders.
  JobOptions For(Share share) const;

  std::string name = "tiermix";
  uint32_t tasks = 1;  // Over 1 only if journaled.
  size_t threads = 0;  // One for each core.
  kafka::ClientOptions kafka;
  TableShape shape;
  WindowClock clock = WindowClock::kEvent;
  IngestOptions ingest;
  JoinOptions join;
  OutputOptions output;
  StateOptions state;
  SnapshotOptions snapshot;
  LogOptions log;
  std::chrono::seconds stop_timeout{15};
  HttpOptions http;
};

}  // namespace tiermix
