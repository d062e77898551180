#include "operators/task.h"

#include <algorithm>

#include "operators/key_changes.h"
#include "operators/packed_records.h"
#include "operators/settings.h"
#include "operators/shared_letters.h"
#include "operators/walk.h"

namespace tiermix {
namespace {

// Of the versions that are sure to count, whatever is held.
Day NewestDay(std::span<const TradeVersion> versions) {
  Day newest{};
  for (const TradeVersion& version : versions) {
    if (version.deleted || (version.kept | version.failed) != 0) continue;
    newest = std::max(newest, version.trade.day);
  }
  return newest;
}

}  // namespace

Task::Task(const TableShape& shape, const JoinOptions& join, Store& store, const Workers& workers)
    : shape_(shape),
      parts_(shape, join, store, workers),
      ids_(parts_),
      join_(parts_, join),
      sweeps_(parts_),
      updates_(parts_, sweeps_) {
  proto::Progress& progress = parts_.state.progress;
  if (progress.has_settings()) {
    CheckCanBecome(progress.settings(), shape);
    if (!std::ranges::equal(progress.settings().levels(), shape.levels.labels())) {
      progress.set_recounting(true);
    }
    reshaped_ = progress.recounting() ||
                std::cmp_not_equal(progress.settings().window_days(), shape.window_days);
  }
  *progress.mutable_settings() = ToSettings(shape);
}

void Task::Apply(Batch& batch, Today today) {
  Window& window = parts_.window;
  size_t records = 0;
  for (const Chunk& chunk : batch)
    records += chunk.trades.size() + chunk.versions.size() + chunk.sellers.size();
  NoteDays(batch, records);
  const Day first_day = window.first_day();
  const auto advance = [&] {
    window.AdvanceTo(today.follows_trades ? std::min(today.day, window.dates().newest_trade)
                                          : today.day);
  };
  advance();

  updates_.Apply(batch);
  too_old_ += join_.Run(batch, Join::Effect::kAdd, window.first_day());
  MarkSharedLetters(batch, shape_.share);
  // The trades that this batch pushes out of the window were still held when it updated them.
  ApplyVersions(batch, first_day);
  SetBookmarks(SendSharedLettersOnce(batch, parts_.exchange, parts_.state.bookmarks(), today.day));
  advance();  // A partial update may have made a newer trade count.
  if (records != 0 || window.first_day() != first_day) ++revision_;
}

void Task::NoteDays(const Batch& batch, size_t records) {
  PerShard<Day> newest{};
  PerShard<Day> newest_with_id{};
  parts_.lanes.Deal(batch.size(), records, [&](size_t lane, size_t i) {
    const Chunk& chunk = batch[i];
    newest_with_id[lane] = std::max(newest_with_id[lane], NewestDay(chunk.versions));
    if (chunk.trades.empty() || chunk.relayed) return;
    newest[lane] = std::max(newest[lane], std::ranges::max(chunk.trades, {}, &Trade::day).day);
  });
  parts_.window.NoteDayWithoutId(std::ranges::max(newest));
  parts_.window.NoteTradeDay(std::max(std::ranges::max(newest), std::ranges::max(newest_with_id)));
}

void Task::ApplyVersions(Batch& batch, Day held_from) {
  if (shape_.share.whole()) return join_.AddSigned(ids_.Resolve(batch, held_from));
  parts_.exchange.SendVersions(batch);
  SetBookmarks(HoldForLoans(batch, parts_.state.bookmarks()));
  Batch& signed_trades = ids_.Resolve(batch, held_from);
  parts_.exchange.SendSigned(signed_trades);
  join_.Run(signed_trades, Join::Effect::kAdd, parts_.window.first_day());
}

void Task::SetBookmarks(const Bookmarks& changes) {
  if (changes.empty()) return;
  ++revision_;
  parts_.state.SetBookmarks(changes);
  parts_.journal.AddBookmarks(changes);
}

void Task::EndSellerTable(bool delete_missing) {
  updates_.EndTable();
  if (delete_missing) next_missing_part_ = 0;
}

bool Task::expiring() const { return parts_.window.expired_before() < parts_.window.first_day(); }

bool Task::rotating() const {
  const proto::Lineage& lineage = parts_.state.progress.lineage();
  return parts_.journal.enabled() && lineage.rotation_done() < lineage.rotation_due();
}

bool Task::sweeping() const {
  return expiring() || sweeps_.busy() || next_missing_part_ || rotating();
}

void Task::StepSweeps(size_t budget) {
  if (!sweeping()) return;
  ++revision_;
  for (size_t seen = 0; next_missing_part_ && seen < budget;) {
    seen += updates_.DeleteMissing(HashRange::Part(*next_missing_part_, kSellerParts));
    if (++*next_missing_part_ == kSellerParts) next_missing_part_.reset();
  }
  for (size_t seen = 0; rotating() && seen < budget;) {
    seen += JournalSellers(lineage().rotation_done() % kSellerParts);
    lineage().set_rotation_done(lineage().rotation_done() + 1);
  }
  if (expiring() && sweeps_.busy()) budget = (budget + 1) / 2;
  if (expiring()) {
    parts_.window.OpenExpiry(parts_.window.first_day());
    StepExpiry(budget);
  }
  swept_ += sweeps_.Step(budget);
}

void Task::StepExpiry(size_t budget, Position last) {
  Window& window = parts_.window;
  Walk walk(parts_, window.expiring_before(), window.expiry_cursor());
  swept_ += static_cast<uint64_t>(walk.Step(budget, stored_, last));
  join_.Run(stored_, Join::Effect::kExpire);
  // A replay stops where the journal did, even if nothing is left beyond.
  window.MoveExpiry(walk.cursor() || last == UINT64_MAX ? walk.cursor() : last + 1);
}

size_t Task::changed_rows() const {
  size_t rows = 0;
  for (const TotalsShard& shard : parts_.state.totals) rows += shard.changed();
  return rows;
}

void Task::LoadChangedRows(size_t rows) {
  parts_.lanes.Deal(kShards, rows, [&](size_t /*lane*/, size_t shard) {
    parts_.state.totals[shard].LoadChanged();
  });
}

std::vector<RowBlock> Task::TakeChangedRows() {
  std::vector<RowBlock> rows(kShards);
  parts_.lanes.Deal(kShards, changed_rows(), [&](size_t /*lane*/, size_t shard) {
    parts_.state.totals[shard].TakeChanged(rows[shard]);
  });
  return rows;
}

std::vector<std::string> Task::CloseEntry(proto::Closing closing) {
  const proto::Progress& progress = parts_.state.progress;
  lineage().set_sequence(lineage().sequence() + 1);
  *closing.mutable_settings() = progress.settings();
  *closing.mutable_lineage() = progress.lineage();
  parts_.window.Save(*closing.mutable_window());
  closing.set_live_trades(parts_.window.Trades());
  closing.set_known_sellers(progress.known_sellers());
  return parts_.journal.Close(closing);
}

void Task::RotateJournal(Day today) {
  constexpr uint64_t kPartsPerDay = kSellerParts / 30 + 1;
  const int days = today - Day{lineage().rotation_day()};
  lineage().set_rotation_day(Number(today));  // Backwards too, after a clock that was wrong.
  if (days <= 0) return;
  lineage().set_rotation_due(
      std::min(lineage().rotation_due() + kPartsPerDay * static_cast<uint64_t>(days),
               lineage().rotation_done() + kSellerParts));
}

size_t Task::JournalSellers(size_t part) {
  if (part == 0) parts_.journal.AddBookmarks(parts_.state.bookmarks());
  return updates_.Journal(HashRange::Part(part, kSellerParts));
}

// Postings do not say whether their trades have ids. So days with trades of both kinds go as
// postings, and their ids as filed; other days' postings follow from their ids. The ids go first,
// so that retention cannot leave one without its posting.
void Task::JournalTrades(size_t budget, bool for_resplit, absl::FunctionRef<void()> after_step) {
  constexpr size_t kIdParts = 1024;
  const Window& window = parts_.window;
  // A trade's id and its posting may be in different tasks.
  const bool apart = for_resplit || !shape_.share.whole();
  const Day filed_end = apart ? Day{INT32_MAX} : window.dates().newest_without_id + 1;
  for (size_t part = 0; part < kIdParts && window.dates().newest_with_id != Day{}; ++part) {
    ids_.Journal(HashRange::Part(part, kIdParts), filed_end);
    after_step();
  }
  for (Walk walk(parts_, filed_end); walk.cursor();) {
    walk.Step(budget, stored_);
    for (const Chunk& chunk : stored_) parts_.journal.AddTrades(0, chunk.trades);
    after_step();
  }
}

void Task::ReplaySellers(const proto::JournalPart& part) {
  ++revision_;
  updates_.Restore(part.sellers());
  for (const auto& bookmark : part.bookmarks()) SetBookmarks({{bookmark.key(), bookmark.value()}});
}

void Task::ReplayTrades(const proto::JournalPart& part) {
  constexpr size_t kChunkTrades = 4096;
  ++revision_;
  for (Chunk& chunk : stored_) chunk.Clear();
  const std::string_view packed = part.trades();
  size_t count = 0;
  for (const char* in = packed.begin(); in != packed.end();) {
    const Trade trade = TakeTrade(in);
    if (!parts_.window.IsLive(trade) || !shape_.share.Has(trade.buyer)) continue;
    const size_t chunk = count++ / kChunkTrades;
    if (chunk == stored_.size()) stored_.emplace_back();
    stored_[chunk].trades.push_back(trade);
  }
  join_.Run(stored_, Join::Effect::kAdd);
  ids_.Restore(part.filed_trade_images());
  join_.AddSigned(ids_.Restore(part.trade_images()));
}

void Task::ReplayWindow(const proto::Window& window) {
  constexpr size_t kBudget = 32'768;
  Window& own = parts_.window;
  own.FollowDates(window);
  while (own.expired_before() < Day{window.expired_before()}) {
    own.OpenExpiry(Day{window.expired_before()});
    StepExpiry(kBudget);
  }
  own.OpenExpiry(Day{window.expiring_before()});
  while (own.expiry_cursor() < window.expiry_cursor()) {
    StepExpiry(kBudget, window.expiry_cursor() - 1);
  }
}

std::unique_ptr<Checkpoint> Task::Freeze(Checkpoint::Mode mode) {
  proto::Progress& progress = parts_.state.progress;
  parts_.window.Save(progress);
  parts_.hot.Save(progress);
  progress.set_unsettled_sellers(sweeps_.unsettled());
  return parts_.state.Freeze(mode);
}

void Task::EvictTo(size_t bytes) {
  const size_t beside_state = memory().total - parts_.state.memory().total;
  // If the rest crowded out the caches, every batch would evict and read them all again.
  parts_.state.EvictTo(bytes - std::min(beside_state, bytes / 8));
}

bool Task::blank() const {
  return parts_.window.Trades() == 0 && parts_.state.progress.known_sellers() == 0 &&
         parts_.state.bookmarks().empty() && parts_.window.dates().newest_with_id == Day{};
}

State::Memory Task::memory() const {
  State::Memory memory = parts_.state.memory();
  memory.total += sweeps_.bytes() + parts_.journal.bytes() + parts_.exchange.bytes();
  return memory;
}

TaskStats Task::stats() const {
  const Window& window = parts_.window;
  const size_t workers = parts_.lanes.threads();
  const auto to_expire = static_cast<uint64_t>(window.Trades(window.first_day()));
  return {
      .today = window.today(),
      .first_day = window.first_day(),
      .live_trades = window.Trades(),
      .known_sellers = parts_.state.progress.known_sellers(),
      .too_old = too_old_ + ids_.counts().too_old,
      .repeated = ids_.counts().repeated,
      .taken_back = ids_.counts().taken_back,
      .level_changes = updates_.level_changes(),
      .unlisted_levels = updates_.UnlistedLevels(),
      .strategy = join_.router().strategy(),
      .hot_sellers = parts_.hot.entries().size() - 1,  // Less the null seller.
      .splits = parts_.hot.splits(),
      .merges = parts_.hot.merges(),
      .busiest_worker = BusiestShare(join_.work(), workers) * static_cast<double>(workers),
      .worker_trades = ByWorker(join_.work(), workers),
      .unsettled_sellers = sweeps_.unsettled(),
      .trades_swept = swept_,
      .trades_to_sweep = sweeps_.trades_left() + to_expire,
      .trades_to_expire = to_expire,
  };
}

}  // namespace tiermix
