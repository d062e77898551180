#include "operators/window.h"

#include <algorithm>

namespace tiermix {

Window::Window(int length, const proto::Progress& stored) : length_(length) {
  Load(stored.window());
  for (const auto& [day, trades] : stored.day_trades()) days_[Day{day}].trades = trades;
  for (const auto& [day, trades] : stored.day_taken_back()) days_[Day{day}].taken_back = trades;
}

void Window::AdvanceTo(Day today) {
  Raise(dates_.today, today);
  Raise(dates_.first_day, dates_.today - length_ + 1);
}

void Window::CatchUpWith(const proto::Window& other) {
  AdvanceTo(Day{other.today()});
  NoteTradeDay(Day{other.newest_trade_day()});
  NoteDayWithId(Day{other.newest_day_with_id()});
  NoteDayWithoutId(Day{other.newest_day_without_id()});
}

std::optional<Day> Window::today() const {
  return dates_.today == Day{} ? std::nullopt : std::optional(dates_.today);
}

std::vector<Day> Window::Days(Day end) const {
  std::vector<Day> days;
  for (auto it = days_.begin(); it != days_.end() && it->first < end; ++it) {
    days.push_back(it->first);
  }
  return days;
}

int64_t Window::Sum(int64_t Counts::* count, Day end) const {
  int64_t sum = 0;
  for (auto it = days_.begin(); it != days_.end() && it->first < end; ++it)
    sum += it->second.*count;
  return sum;
}

void Window::OpenExpiry(Day end) {
  if (expiring_before_ == expired_before_) expiring_before_ = std::max(expiring_before_, end);
}

void Window::MoveExpiry(std::optional<Position> cursor) {
  cursor_ = cursor.value_or(0);
  if (cursor) return;
  expired_before_ = expiring_before_;
  days_.erase(days_.begin(), days_.lower_bound(expired_before_));
}

void Window::FollowDates(const proto::Window& journaled) {
  dates_ = {Day{journaled.today()}, Day{journaled.first_day()}, Day{journaled.newest_trade_day()},
            Day{journaled.newest_day_with_id()}, Day{journaled.newest_day_without_id()}};
}

void Window::Load(const proto::Window& stored) {
  FollowDates(stored);
  expired_before_ = Day{stored.expired_before()};
  expiring_before_ = Day{stored.expiring_before()};
  cursor_ = stored.expiry_cursor();
}

void Window::SaveDates(proto::Window& stored) const {
  stored.set_today(Number(dates_.today));
  stored.set_first_day(Number(dates_.first_day));
  stored.set_newest_trade_day(Number(dates_.newest_trade));
  stored.set_newest_day_with_id(Number(dates_.newest_with_id));
  stored.set_newest_day_without_id(Number(dates_.newest_without_id));
}

void Window::Save(proto::Window& stored) const {
  SaveDates(stored);
  stored.set_expired_before(Number(expired_before_));
  stored.set_expiring_before(Number(expiring_before_));
  stored.set_expiry_cursor(cursor_);
}

void Window::Save(proto::Progress& stored) const {
  Save(*stored.mutable_window());
  stored.clear_day_trades();
  stored.clear_day_taken_back();
  for (const auto& [day, counts] : days_) {
    (*stored.mutable_day_trades())[Number(day)] = counts.trades;
    if (counts.taken_back != 0) (*stored.mutable_day_taken_back())[Number(day)] = counts.taken_back;
  }
}

}  // namespace tiermix
