// The two ends of bench/latency: it feeds trades at a steady rate, and watches for their rows.
//
// Some trades are marked: they go to buyers that have no others, so the count in such a buyer's row
// says which of them are in. A line on stdin moves the feed on a day, and its end stops the feed.
// It prints, in microseconds of the steady clock:
//
//   mark DUE SEEN        a marked trade was due to be sent, and was first seen in a committed row
//   tick AT ROWS TRADES  the rows read and the trades sent so far

#include <absl/strings/numbers.h>
#include <fmt/core.h>

#include <atomic>
#include <cstdio>
#include <fstream>
#include <iostream>
#include <random>
#include <span>
#include <thread>
#include <vector>

#include "base/errors.h"
#include "kafka/admin.h"
#include "kafka/consumer.h"
#include "kafka/producer.h"

namespace tiermix {
namespace {

using namespace std::chrono_literals;

constexpr int64_t kMarkEvery = 20;
constexpr int64_t kMarkedBuyers = 1000;
constexpr int64_t kFirstMarkedBuyer = 1'000'000'000'000;
constexpr int64_t kGiant = 1;
constexpr uint64_t kGiantEvery = 8;
constexpr int64_t kDayMs = 86'400'000;

int64_t ParseNumber(std::string_view text) {
  int64_t number = 0;
  if (!absl::SimpleAtoi({text.data(), text.size()}, &number)) {
    throw Failure("{:?} is not a number", text);
  }
  return number;
}

// The second column of a JSON row.
int64_t CountIn(std::string_view row) {
  row.remove_prefix(row.find(':', row.find(',')) + 1);
  return ParseNumber(row.substr(0, row.find(',')));
}

struct Plan {
  kafka::ClientOptions client;
  std::string trades_topic;
  std::string rows_topic;
  std::string copy;  // A CSV file of all that is sent.
  int64_t rate;
  int64_t buyers;
  int64_t sellers;
  int64_t time_ms;
};

class Probe {
 public:
  explicit Probe(Plan plan) : plan_(std::move(plan)), time_ms_(plan_.time_ms) {
    const kafka::Admin admin(plan_.client);
    const int32_t partitions = admin.Partitions(plan_.rows_topic).value_or(0);
    for (int32_t partition = 0; partition < partitions; ++partition) {
      consumer_.Assign(partition, admin.WatermarksOf(plan_.rows_topic, partition).high);
    }
    start_ = clock_.Uptime();
  }

  // Returns once every marked trade has been seen.
  void Run() {
    const std::jthread watcher([this](const std::stop_token& stop) { Watch(stop); });
    const std::jthread feeder([this](const std::stop_token& stop) { Feed(stop); });
    for (std::string line; std::getline(std::cin, line);) time_ms_ += kDayMs;
  }

 private:
  // Latency counts from here, so a feed that is held up hides nothing.
  Duration DueTime(int64_t trade) const { return start_ + Duration(1s) * trade / plan_.rate; }

  void Feed(const std::stop_token& stop) {
    const kafka::Producer::Topic topic = producer_.Open(plan_.trades_topic);
    std::ofstream copy(plan_.copy);
    copy << "buyer_id,seller_id,ts,amount\n";
    std::mt19937_64 random(1);  // NOLINT(bugprone-random-generator-seed): runs must repeat.
    const auto draw = [&](int64_t most) {
      return std::uniform_int_distribution<int64_t>(1, most)(random);
    };
    for (; !stop.stop_requested(); ++sent_) {
      while (clock_.Uptime() < DueTime(sent_)) std::this_thread::sleep_for(2ms);
      const int64_t buyer = sent_ % kMarkEvery == 0
                                ? kFirstMarkedBuyer + sent_ / kMarkEvery % kMarkedBuyers
                                : draw(plan_.buyers);
      const int64_t seller = random() % kGiantEvery == 0 ? kGiant : draw(plan_.sellers);
      const int64_t time_ms = time_ms_;
      const int64_t amount = draw(500);
      const std::string trade =
          fmt::format(R"({{"buyer_id":{},"seller_id":{},"ts":{},"amount":{}.95}})", buyer, seller,
                      time_ms, amount);
      producer_.Send(topic, {.key = std::to_string(buyer), .value = trade});
      copy << fmt::format("{},{},{},{}.95\n", buyer, seller, time_ms, amount);
    }
    producer_.Flush();
  }

  void Watch(const std::stop_token& stop) {
    int64_t rows = 0;
    Duration next_tick{};
    while (!stop.stop_requested() || marks_seen_ * kMarkEvery < sent_) {
      const kafka::Event event = consumer_.Poll(10ms);
      const Duration now = clock_.Uptime();
      if (event.kind == kafka::Event::Kind::kRecord) {
        ++rows;
        if (event.key && event.value) NoteRow(ParseNumber(*event.key), *event.value, now);
      }
      if (now < next_tick) continue;
      next_tick = now + 20ms;
      fmt::print("tick {} {} {}\n", now.count(), rows, sent_.load());
      if (std::fflush(stdout) != 0) throw Failure("cannot write to stdout");
    }
  }

  void NoteRow(int64_t buyer, std::string_view row, Duration now) {
    if (buyer < kFirstMarkedBuyer) return;
    const int64_t place = buyer - kFirstMarkedBuyer;
    const int64_t count = CountIn(row);
    int64_t& seen = counts_.at(static_cast<size_t>(place));
    if (count < seen) throw Failure("buyer {} went back from {} trades to {}", buyer, seen, count);
    for (; seen < count; ++seen, ++marks_seen_) {
      const int64_t trade = (seen * kMarkedBuyers + place) * kMarkEvery;
      fmt::print("mark {} {}\n", DueTime(trade).count(), now.count());
    }
  }

  Plan plan_;
  Clock clock_;
  kafka::Producer producer_{plan_.client};
  kafka::Consumer consumer_{plan_.client, plan_.rows_topic, size_t{512} << 20};
  Duration start_{};
  std::atomic<int64_t> time_ms_;
  std::atomic<int64_t> sent_ = 0;
  std::vector<int64_t> counts_ = std::vector<int64_t>(kMarkedBuyers);
  int64_t marks_seen_ = 0;
};

}  // namespace
}  // namespace tiermix

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape)
  using tiermix::ParseNumber;
  const std::span args(argv, static_cast<size_t>(argc));
  if (args.size() != 9) {
    fmt::print(stderr,
               "Usage: latency_probe BROKERS TRADES_TOPIC ROWS_TOPIC COPY.csv RATE BUYERS SELLERS "
               "TIME_MS\n");
    return 2;
  }
  tiermix::Probe({.client = {.brokers = args[1]},
                  .trades_topic = args[2],
                  .rows_topic = args[3],
                  .copy = args[4],
                  .rate = ParseNumber(args[5]),
                  .buyers = ParseNumber(args[6]),
                  .sellers = ParseNumber(args[7]),
                  .time_ms = ParseNumber(args[8])})
      .Run();
}
