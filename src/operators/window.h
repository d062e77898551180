#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "model/batch.h"
#include "state/posting.h"
#include "tiermix/state.pb.h"

namespace tiermix {

// Which days count, how many trades each holds, and how far expiry has got.
//
// A posting is live until expiry subtracts it, and dead from that same step. Days that leave
// together are subtracted in one sweep, in the order of Position.
class Window {
 public:
  // None ever moves back.
  struct Dates {
    Day today{};
    Day first_day{};
    Day newest_trade{};
    Day newest_with_id{};
    Day newest_without_id{};

    friend bool operator==(const Dates&, const Dates&) = default;
  };

  Window(int length, const proto::Progress& stored);

  void AdvanceTo(Day today);
  void NoteTradeDay(Day day) { Raise(dates_.newest_trade, day); }
  void NoteDayWithId(Day day) { Raise(dates_.newest_with_id, day); }
  void NoteDayWithoutId(Day day) { Raise(dates_.newest_without_id, day); }
  // With another task's dates.
  void CatchUpWith(const proto::Window& other);

  const Dates& dates() const { return dates_; }
  std::optional<Day> today() const;
  Day first_day() const { return dates_.first_day; }

  bool IsLive(const Trade& trade) const {
    return trade.day >= expiring_before_ ||
           (trade.day >= expired_before_ && PositionOf(trade) >= cursor_);
  }

  void CountTrades(Day day, int64_t trades) { days_[day].trades += trades; }
  // Beside the -1 for CountTrades: the day now has two postings that cancel.
  void CountTakenBack(Day day) { ++days_[day].taken_back; }
  // Of the days before `end` that have postings.
  std::vector<Day> Days(Day end = Day{INT32_MAX}) const;
  int64_t Trades(Day end = Day{INT32_MAX}) const { return Sum(&Counts::trades, end); }
  int64_t TakenBack(Day end) const { return Sum(&Counts::taken_back, end); }

  // The open expiry sweep covers the days from expired_before up to expiring_before, if any.
  Day expired_before() const { return expired_before_; }
  Day expiring_before() const { return expiring_before_; }
  Position expiry_cursor() const { return cursor_; }
  // Opens a sweep of the days before `end`, unless one is open.
  void OpenExpiry(Day end);
  // With no cursor, the sweep is finished.
  void MoveExpiry(std::optional<Position> cursor);

  // Takes the dates from a journal, and leaves expiry to catch up.
  void FollowDates(const proto::Window& journaled);
  // Takes everything from a journal, for a window with no trades.
  void Load(const proto::Window& stored);
  void SaveDates(proto::Window& stored) const;
  void Save(proto::Window& stored) const;
  void Save(proto::Progress& stored) const;

 private:
  struct Counts {
    int64_t trades = 0;
    int64_t taken_back = 0;
  };

  static void Raise(Day& date, Day to) { date = std::max(date, to); }
  int64_t Sum(int64_t Counts::* count, Day end) const;

  int length_;
  Dates dates_;
  Day expired_before_{};
  Day expiring_before_{};
  Position cursor_ = 0;
  std::map<Day, Counts> days_;
};

}  // namespace tiermix
