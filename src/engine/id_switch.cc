#include "engine/id_switch.h"

#include "base/errors.h"
#include "ingest/backfill.h"
#include "ingest/open_input.h"
#include "model/calendar.h"

namespace tiermix {
void CheckIdsFitState(const JobOptions& options, Task& task) {
  const IngestOptions& ingest = options.ingest;
  if (ingest.trades.sources.empty()) return;
  const Window& window = task.parts().window;
  const auto in_window = [&](Day day) { return day != Day{} && day >= window.first_day(); };
  const Calendar calendar(options.shape.timezone);

  // The first task alone has read the files, and the others wait for it.
  if (task.parts().exchange.share().leads()) {
    const Window::Dates& dates = window.dates();
    CheckBackfillFits(ingest, task.state().bookmarks(),
                      {dates.first_day, dates.newest_trade, dates.newest_without_id}, calendar);
  }

  if (!ingest.has_trade_ids()) {
    if (!in_window(window.dates().newest_with_id)) return;
    throw UsageError(
        "The state in {} holds trades by their ids, and trades.fields.id is not set, so a trade "
        "that is repeated or updated would count twice. Set trades.fields.id, or read the trades "
        "again into a new --state (and, on Kafka, under a new name).",
        options.state.dir.string());
  }

  const Day newest = window.dates().newest_without_id;
  if (!in_window(newest)) return;
  if (TradesFrom(ingest, task.state().bookmarks(), calendar) >= calendar.StartOf(newest)) return;
  throw UsageError(
      "The state in {} holds trades that were read without ids, the newest of them on {}, so no id "
      "can tell whether a trade is one of those. Set trades.from to the time at which they stop, "
      "or read them again, with ids, into a new --state (and, on Kafka, under a new name).",
      options.state.dir.string(), ToString(newest));
}

}  // namespace tiermix
