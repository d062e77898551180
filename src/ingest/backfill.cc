#include "ingest/backfill.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <chrono>
#include <string>
#include <utility>

#include "ingest/bookmark_keys.h"
#include "ingest/open_input.h"
#include "tiermix/bookmarks.pb.h"

namespace tiermix {
namespace {

using namespace std::chrono_literals;

constexpr Instant kNone = Instant::min();

// With any fraction of a second, so that it can be given as trades.from.
std::string Spell(Instant time, const Calendar& calendar) {
  return absl::FormatTime("%Y-%m-%dT%H:%M:%E*S%Ez",
                          absl::FromUnixMicros(time.time_since_epoch().count()), calendar.zone());
}

// An export may have dropped the fractions of a second that the topic keeps.
Instant JustAfter(Instant time) {
  for (const Duration unit : {Duration(1s), Duration(1ms)}) {
    if (time.time_since_epoch() % unit == Duration(0)) return time + unit;
  }
  return time + Duration(1);
}

Instant StartOf(Day day, const Calendar& calendar) {
  return day == Day{} ? kNone : calendar.StartOf(day);
}

void RefuseOverlap(Instant from, const Backfill& backfill, const Calendar& calendar) {
  const Instant newest = backfill.newest();
  if (from > newest) return;
  const bool cut = backfill.until() > newest;
  const Instant next = cut ? std::min(JustAfter(newest), backfill.until()) : JustAfter(newest);
  throw UsageError(
      "trades.from is {}, but the state holds trades from files up to {}, so those that come again "
      "would count twice. Set trades.from to {}{}; or read the files into a new --state, with an "
      "earlier trades.until.",
      Spell(from, calendar), Spell(newest, calendar), Spell(next, calendar),
      backfill.until() > next
          ? fmt::format(", or to their trades.until, {}", Spell(backfill.until(), calendar))
          : "");
}

// For files that an older release read, of which only the newest day is known.
void RefuseOverlapOfDays(Instant from, Day newest, const Calendar& calendar) {
  if (from >= calendar.StartOf(newest)) return;
  throw UsageError(
      "trades.from is {}, but the state holds trades from files up to {}, so those that come again "
      "would count twice. Set trades.from to the time at which the files stop: {}, if they hold "
      "all of that day.",
      Spell(from, calendar), ToString(newest), ToString(newest + 1));
}

void RefuseMoveBack(Instant from, Instant kept, Instant newest, const Calendar& calendar) {
  if (from >= kept || (newest != kNone && from > newest)) return;
  throw UsageError(
      "trades.from is {0}, but the topic took over from the files at {1}, so a trade that is in "
      "both would count twice. Set trades.from to {1}, or leave it out.",
      Spell(from, calendar), Spell(kept, calendar));
}

// `newest` is the time of the files' newest trade, or a little before.
void RefuseGap(Instant from, Instant until, Instant newest, const Calendar& calendar) {
  // A cut says nothing once other files have gone past it.
  if (until > newest && from > until) {
    throw UsageError(
        "trades.from is {0}, but the files were cut at {1} (trades.until), so the trades between "
        "would count from neither. Set trades.from to {1}, or read the files again with "
        "trades.until at {0}.",
        Spell(from, calendar), Spell(until, calendar));
  }
  // Files that were not cut do not say where they stop, and a few hours may well have no trade.
  if (until > newest || newest == kNone || calendar.DayOf(from) <= calendar.DayOf(newest) + 1) {
    return;
  }
  spdlog::warn(
      "trades.from is {}, but the files have no trade after {}. If the topic has trades of the "
      "days between, they are left out. Set trades.from to the time at which the files stop.",
      Spell(from, calendar), ToString(calendar.DayOf(newest)));
}

}  // namespace

Backfill::Backfill(const Bookmarks& stored) {
  const auto kept = ingest::StoredBookmark<proto::Backfill>(stored, ingest::kBackfillKey);
  if (kept.has_newest_us()) newest_ = Instant(Duration(kept.newest_us()));
  if (kept.has_until_us()) until_ = Instant(Duration(kept.until_us()));
}

void Backfill::Note(Instant newest, Instant until) {
  if (until == Instant::max()) until = kNone;
  changed_ |= newest > newest_ || until > until_;
  newest_ = std::max(newest_, newest);
  until_ = std::max(until_, until);
}

void Backfill::TakeBookmarks(Bookmarks& changes) {
  if (!std::exchange(changed_, false)) return;
  proto::Backfill kept;
  if (newest_ != kNone) kept.set_newest_us(newest_.time_since_epoch().count());
  if (until_ != kNone) kept.set_until_us(until_.time_since_epoch().count());
  changes[std::string(ingest::kBackfillKey)] = kept.SerializeAsString();
}

std::optional<Instant> StoredFrom(const Bookmarks& stored) {
  const auto cut = ingest::StoredBookmark<proto::TopicCut>(stored, ingest::kFromKey);
  return cut.has_from_us() ? std::optional(Instant(Duration(cut.from_us()))) : std::nullopt;
}

void RefuseCrossedSeam(Instant files_until, Instant topics_from, const Calendar& calendar) {
  if (files_until <= topics_from) return;
  throw UsageError(
      "The files are read until {0}, and the topic takes over at {1}, so the trades between would "
      "count twice. Set both trades.from and trades.until to {1}.",
      Spell(files_until, calendar), Spell(topics_from, calendar));
}

void CheckBackfillFits(const IngestOptions& options, const Bookmarks& stored, HeldDays held,
                       const Calendar& calendar) {
  if (options.from.empty()) return;
  const Instant from = ParseTimeOption("trades.from", options.from, calendar);
  const bool takes_over =
      options.trades.has_topic() && !AnyBookmark(stored, ingest::kTradeTopicKeys);
  const Instant kept = StoredFrom(stored).value_or(kNone);
  // Files without ids may overlap in time, as those of two shops do. The ledger judges those.
  const bool files_take_ids = !options.trades.has_topic() && options.has_trade_ids();
  Backfill backfill(stored);

  const Day without_id = held.newest_without_id;
  if (without_id != Day{} && without_id >= held.first) {
    if (takes_over || files_take_ids) RefuseOverlap(from, backfill, calendar);
    if (takes_over) RefuseOverlapOfDays(from, without_id, calendar);
    if (options.trades.has_topic()) RefuseMoveBack(from, kept, backfill.newest(), calendar);
  }
  if (!takes_over) return;
  if (options.trades.has_files()) {
    const bool cut = !options.until.empty();
    backfill.Note(kNone, cut ? ParseTimeOption("trades.until", options.until, calendar) : from);
  }
  RefuseGap(from, backfill.until(), std::max(backfill.newest(), StartOf(held.newest, calendar)),
            calendar);
}

}  // namespace tiermix
