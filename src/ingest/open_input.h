#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/clock.h"
#include "base/workers.h"
#include "ingest/input.h"
#include "ingest/options.h"
#include "ingest/source_layout.h"
#include "kafka/client_options.h"
#include "model/batch.h"
#include "model/calendar.h"
#include "model/table_shape.h"

namespace tiermix {

// What the sources need of the job around them. The references must outlive the Input.
struct InputContext {
  const TableShape& shape;
  const kafka::ClientOptions& kafka;
  std::string job_name;
  const Workers& workers;
  const Clock& clock;
  Bookmarks bookmarks;                      // As stored.
  bool keep_ledger = false;                 // Without it, two identical files both count.
  size_t buffer_bytes = size_t{256} << 20;  // For all of ingest, librdkafka's queues included.
  // Called for each new topic, and for each file that is laid out unlike those before it.
  std::function<void(const SourceLayout&)> on_layout = LogFieldsNotFound;
};

// The quick checks that need no broker and no state. Throws UsageError.
void CheckSources(const IngestOptions& options, const TableShape& shape);

// Throws UsageError if a source topic does not exist, unless `stored` shows that it once did.
void RequireTopics(const IngestOptions& options, const kafka::ClientOptions& kafka,
                   const Bookmarks& stored);

std::unique_ptr<Input> OpenInput(const IngestOptions& options, const InputContext& context);

// One of the sources alone, from its beginning to its present end, cut by time as it would be in a
// run on `context.bookmarks`. `stream` is `options.trades` or `options.sellers`.
std::unique_ptr<Input> OpenOneSource(const IngestOptions& options, const StreamOptions& stream,
                                     const std::string& source, InputContext context);

// The time before which a run on these bookmarks counts no trade; Instant::min() if there is none.
Instant TradesFrom(const IngestOptions& options, const Bookmarks& bookmarks,
                   const Calendar& calendar);

// Reads a time that the user gave for the option `key`. Throws UsageError.
Instant ParseTimeOption(std::string_view key, std::string_view text, const Calendar& calendar);

}  // namespace tiermix
