#pragma once

#include <array>
#include <deque>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "base/errors.h"
#include "engine/environment.h"
#include "model/calendar.h"
#include "sink/row_encoder.h"
#include "support/naive_model.h"

// A broker, a clock and threads that all do as one seed says. Only the store is real.
namespace tiermix::testing {

// kill -9: nothing catches it, so nothing more is written.
struct Killed {};

// From background work that could not write.
struct DiskFull : Failure {
  DiskFull() : Failure("No space left on device.") {}
};

class World : public Clock {
 public:
  struct Stored {
    int64_t offset = 0;
    Instant time;
    std::string bytes;
  };
  // Sellers, then trades. An event with neither buyer nor seller is a bad record.
  using Topics = std::array<std::vector<Event>, 2>;

  explicit World(uint64_t seed) : dice(seed) {}

  Instant Now() const override { return now; }
  // The engine looks at this around every step of a sweep, a flush and a checkpoint.
  Duration Uptime() const override {
    if (dice.OneIn(10)) MaybeKill();
    return now.time_since_epoch();
  }
  Day today() const { return static_cast<Day>(now.time_since_epoch() / std::chrono::days(1)); }

  // Any call to the world may be the process's last.
  void MaybeKill() const {
    if (kill_one_in != 0 && dice.OneIn(kill_one_in)) throw Killed();
  }
  void MaybeInterrupt() {
    MaybeKill();
    if (interrupt_one_in != 0 && dice.OneIn(interrupt_one_in)) throw Interrupted("Fenced.");
  }

  mutable Dice dice;
  Instant now{std::chrono::days(20'000)};
  Duration broker_behind{};
  int kill_one_in = 0;
  int interrupt_one_in = 0;
  bool input_ends = false;
  std::function<void()> before_read;
  std::function<void(const Transaction&)> on_commit;

  Topics topics;
  std::deque<Stored> journal;
  int64_t journal_begin = 0;
  int64_t journal_end = 0;
  Table output;
  std::map<std::string, int> dead_letters;  // Times seen, by position.
};

class FakeInput final : public Input {
 public:
  FakeInput(World& world, const Bookmarks& bookmarks)
      : world_(world), sellers_at_start_(world.topics[0].size()) {
    for (size_t topic = 0; topic < 2; ++topic) {
      const auto found = bookmarks.find(std::to_string(topic));
      if (found != bookmarks.end()) next_[topic] = std::stoul(found->second);
    }
  }

  Status Read(Batch& batch, Duration wait) override {
    world_.MaybeKill();
    world_.before_read();
    batch.resize(world_.dice.Between(1, 3));
    const bool loading = loading_;
    for (Chunk& chunk : batch) {
      chunk.Clear();
      for (size_t topic = 0; topic < (loading ? 1 : 2); ++topic) Fill(chunk, topic);
    }
    loading_ = next_[0] < sellers_at_start_;
    if (loading_) return Status::kLoadingSellers;
    if (next_[0] < world_.topics[0].size() || next_[1] < world_.topics[1].size()) {
      return Status::kBacklogged;
    }
    world_.now += wait;
    return world_.input_ends ? Status::kEnded : Status::kCaughtUp;
  }

  Bookmarks TakeBookmarks() override { return std::exchange(changed_, {}); }
  std::vector<TopicOffset> Offsets() const override { return {}; }
  InputStats stats() const override { return {}; }

 private:
  void Fill(Chunk& chunk, size_t topic) {
    size_t& next = next_[topic];
    for (int n = world_.dice.Below(25); n > 0 && next < world_.topics[topic].size(); --n) {
      const Event& event = world_.topics[topic][next];
      if (event.buyer.empty() && event.seller.empty()) {
        chunk.rejected.push_back({.position = std::to_string(next)});
      } else {
        event.AddTo(chunk, next);
      }
      changed_[std::to_string(topic)] = std::to_string(++next);
    }
  }

  World& world_;
  size_t sellers_at_start_;
  bool loading_ = true;
  std::array<size_t, 2> next_{};
  Bookmarks changed_;
};

class FakeLog final : public JobLog {
 public:
  FakeLog(World& world, const TableShape& shape)
      : world_(world), encoder_(shape, RowFormat::kJson) {}

  Receipt Commit(const Transaction& transaction) override {
    world_.journal_end += world_.dice.Below(3);  // Markers, and transactions that were aborted.
    world_.MaybeInterrupt();
    world_.now += std::chrono::milliseconds(world_.dice.Between(1, 80));
    for (const std::string& message : transaction.journal) {
      world_.journal.push_back({world_.journal_end++, world_.now, message});
    }
    for (const Rejected& letter : transaction.dead_letters) ++world_.dead_letters[letter.position];
    world_.on_commit(transaction);
    world_.MaybeInterrupt();  // Committed, but the answer is lost.
    return {world_.journal_end, world_.now - world_.broker_behind};
  }

  Extent JournalExtent() override { return {world_.journal_begin, world_.journal_end}; }

  void ReadJournal(int64_t offset, absl::FunctionRef<bool(const JournalMessage&)> visit) override {
    const int64_t trouble_at = offset + world_.dice.Below(20);
    for (const World::Stored& stored : world_.journal) {
      if (stored.offset == trouble_at) world_.MaybeInterrupt();
      if (stored.offset >= offset && !visit({stored.offset, stored.time, stored.bytes})) return;
    }
  }

  void ReadOutput(RecordVisitor visit) override {
    for (const auto& [buyer, cells] : world_.output) {
      std::string totals;
      std::array<char, kMaxTotalsBytes> sum;
      for (const auto& [bucket, sums] : cells) {
        totals.assign(sum.data(), AddToTotals(totals, bucket, sums, sum.data()));
      }
      Arena arena;
      ByteBuffer value;
      encoder_.Encode({Id::FromText(buyer, arena), totals}, value);
      visit(buyer, value.view());
    }
  }

  bool OutputIsEmpty() override { return world_.output.empty(); }
  void CheckHeld() override { world_.MaybeInterrupt(); }

 private:
  World& world_;
  RowEncoder encoder_;
};

// Runs at some moment between its start and the wait for it, or never if the process dies first.
class LazyWork final : public Background {
 public:
  LazyWork(World& world, std::function<void()> work) : world_(world), work_(std::move(work)) {
    if (world_.dice.OneIn(3)) Run();
  }

  bool Done() override {
    if (world_.dice.OneIn(3)) Run();
    return !work_ && world_.dice.OneIn(2);
  }

  void Wait() override {
    world_.MaybeKill();
    Run();
    if (error_) std::rethrow_exception(error_);
    world_.MaybeKill();
  }

 private:
  void Run() {
    try {
      if (!work_) return;
      const auto work = std::exchange(work_, nullptr);
      if (world_.kill_one_in != 0 && world_.dice.OneIn(2 * world_.kill_one_in)) throw DiskFull();
      work();
    } catch (...) {
      error_ = std::current_exception();
    }
  }

  World& world_;
  std::function<void()> work_;
  std::exception_ptr error_;
};

class FakeEnvironment : public Environment {
 public:
  FakeEnvironment(World& world, const JobOptions& options) : Environment(options), world_(world) {
    Give({.duty = Orders::Duty::kHold});
  }

  const Clock& clock() override { return world_; }
  Instant AskBrokerTime() override { return world_.now - world_.broker_behind; }
  void Sleep(Duration duration) override { world_.now += duration; }

  std::unique_ptr<Background> Start(Priority /*priority*/, std::function<void()> work) override {
    return std::make_unique<LazyWork>(world_, std::move(work));
  }
  std::unique_ptr<Input> OpenInput(const Bookmarks& bookmarks,
                                   const Workers& /*workers*/) override {
    return std::make_unique<FakeInput>(world_, bookmarks);
  }
  std::unique_ptr<JobLog> AcquireLog(const std::stop_token& /*stop*/) override {
    return std::make_unique<FakeLog>(world_, options().shape);
  }

 private:
  World& world_;
};

}  // namespace tiermix::testing
