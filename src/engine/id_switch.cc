#include "engine/id_switch.h"

#include <spdlog/spdlog.h>

#include "base/errors.h"
#include "ingest/job_bookmarks.h"
#include "ingest/open_input.h"
#include "model/calendar.h"

namespace tiermix {
namespace {

// Not a refusal: the topic may really have trades of those days that the files lack.
void WarnIfTopicOverlapsFiles(const JobOptions& options, const Bookmarks& stored, Day newest) {
  const IngestOptions& ingest = options.ingest;
  if (!ingest.trades.has_topic() || ingest.from.empty()) return;
  if (!HoldsTradesFromFiles(stored) || !StoredOffsets(stored).empty()) return;
  const Calendar calendar(options.shape.timezone);
  if (ParseTimeOption("trades.from", ingest.from, calendar) >= calendar.StartOf(newest)) return;
  spdlog::warn(
      "trades.from is {}, but the state holds trades from files up to {}. Those that are in the "
      "topic too will count twice. Set trades.from to the time at which the files stop.",
      ingest.from, ToString(newest));
}

}  // namespace

void CheckIdsFitState(const JobOptions& options, Task& task) {
  const IngestOptions& ingest = options.ingest;
  if (ingest.trades.sources.empty()) return;
  const Window& window = task.parts().window;
  const auto in_window = [&](Day day) { return day != Day{} && day >= window.first_day(); };

  if (!ingest.has_trade_ids()) {
    WarnIfTopicOverlapsFiles(options, task.state().bookmarks(), window.dates().newest_without_id);
    if (!in_window(window.dates().newest_with_id)) return;
    throw UsageError(
        "The state in {} holds trades by their ids, and trades.fields.id is not set, so a trade "
        "that is repeated or updated would count twice. Set trades.fields.id, or read the trades "
        "again into a new --state (and, on Kafka, under a new name).",
        options.state.dir.string());
  }

  const Day newest = window.dates().newest_without_id;
  if (!in_window(newest)) return;
  const Calendar calendar(options.shape.timezone);
  if (TradesFrom(ingest, task.state().bookmarks(), calendar) >= calendar.StartOf(newest)) return;
  throw UsageError(
      "The state in {} holds trades that were read without ids, the newest of them on {}, so no id "
      "can tell whether a trade is one of those. Set trades.from to the time at which they stop, "
      "or read them again, with ids, into a new --state (and, on Kafka, under a new name).",
      options.state.dir.string(), ToString(newest));
}

}  // namespace tiermix
