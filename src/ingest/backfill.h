#pragma once

#include <optional>

#include "base/clock.h"
#include "ingest/options.h"
#include "model/batch.h"
#include "model/calendar.h"

// The seam between trade files and what follows them, at which no trade may count twice or be lost.
namespace tiermix {

// How far in trade time a state's files have gone. Instant::min() stands for none.
class Backfill {
 public:
  explicit Backfill(const Bookmarks& stored);

  // Of the trades that counted without ids. State from an older release does not say.
  Instant newest() const { return newest_; }
  // The latest time at which files were cut.
  Instant until() const { return until_; }

  // For a stretch of a file that was cut at `until`, which is Instant::max() if it was not.
  void Note(Instant newest, Instant until);
  void TakeBookmarks(Bookmarks& changes);

 private:
  Instant newest_ = Instant::min();
  Instant until_ = Instant::min();
  bool changed_ = false;
};

// The trades.from at which the trade topics took over from files, if they have.
std::optional<Instant> StoredFrom(const Bookmarks& stored);

// For a run that names both files and a topic, and has no ids. Throws UsageError if they overlap.
void RefuseCrossedSeam(Instant files_until, Instant topics_from, const Calendar& calendar);

// What a state's window says of its trades. Day{} stands for none.
struct HeldDays {
  Day first{};
  Day newest{};
  Day newest_without_id{};
};

// Throws UsageError if trades.from lies within the files that the state holds, or past their cut.
void CheckBackfillFits(const IngestOptions& options, const Bookmarks& stored, HeldDays held,
                       const Calendar& calendar);

}  // namespace tiermix
