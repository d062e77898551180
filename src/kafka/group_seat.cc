#include "kafka/group_seat.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "base/errors.h"
#include "kafka/client.h"
#include "kafka/properties.h"

namespace tiermix::kafka {
namespace {

using namespace std::chrono_literals;

constexpr int64_t kDefaultSessionMs = 10'000;

}  // namespace

std::chrono::milliseconds GroupSeat::Session(const ClientOptions& options) {
  return NumericProperty(options, "session.timeout.ms", kDefaultSessionMs) * 1ms;
}

GroupSeat::GroupSeat(const ClientOptions& options, Claim claim) : claim_(std::move(claim)) {
  const std::string& topic = claim_.topic;
  const int64_t session_ms = Session(options).count();
  client_ = std::make_unique<Client>(
      options, ClientSetup{.defaults = {{"session.timeout.ms", std::to_string(kDefaultSessionMs)},
                                        {"heartbeat.interval.ms",
                                         std::to_string(std::max<int64_t>(session_ms / 10, 1))}},
                           .fixed = {{"group.id", claim_.group},
                                     {"group.instance.id", claim_.instance_id},
                                     {"client.id", claim_.client_id},
                                     {"partition.assignment.strategy", "roundrobin"},
                                     {"enable.auto.commit", "false"}},
                           .on_rebalance = std::bind_front(&GroupSeat::OnRebalance, this)});

  // With a connection up and the topic known, joining skips a wait of a second for each.
  client_->Describe(client_->OpenTopic(topic).get());

  rd_kafka_poll_set_consumer(client_->get());
  const PartitionList topics(rd_kafka_topic_partition_list_new(1));
  rd_kafka_topic_partition_list_add(topics.get(), topic.c_str(), RD_KAFKA_PARTITION_UA);
  if (const auto code = rd_kafka_subscribe(client_->get(), topics.get())) {
    client_->Fail({fmt::format("join the consumer group {:?}", claim_.group)}, code);
  }
  thread_ = std::jthread(std::bind_front(&GroupSeat::Serve, this));
}

GroupSeat::~GroupSeat() {
  thread_.request_stop();
  thread_.join();
  Lose(std::make_exception_ptr(Interrupted("This process has left {:?}.", claim_.group)));
  Leave();
}

std::vector<int32_t> GroupSeat::partitions() const {
  const std::scoped_lock lock(mutex_);
  return partitions_;
}

void GroupSeat::ThrowIfLost() const {
  if (lost_.stop_requested()) std::rethrow_exception(why_lost_);
}

void GroupSeat::Serve(const std::stop_token& stop) {
  constexpr int kSliceMs = 500;
  const Owned<rd_kafka_queue_destroy> queue(rd_kafka_queue_get_consumer(client_->get()));
  const std::stop_callback wake(stop, [&] { rd_kafka_queue_yield(queue.get()); });
  while (!stop.stop_requested()) {
    const Owned<rd_kafka_message_destroy> error(rd_kafka_consumer_poll(client_->get(), kSliceMs));
    if (!error) continue;
    try {
      client_->Fail({fmt::format("stay in the consumer group {:?}", claim_.group),
                     Acl("Read", "group", claim_.group)},
                    error->err, rd_kafka_message_errstr(error.get()));
    } catch (const Failure&) {
      Lose(std::current_exception());
    }
  }
}

// Any change in the group revokes every partition first. That alone loses nothing: the assignment
// that follows says who has them.
void GroupSeat::OnRebalance(bool assigned, const rd_kafka_topic_partition_list_t& given) {
  std::vector<int32_t> own;
  for (const auto& entry : Entries(&given)) {
    if (entry.partition < claim_.partitions) own.push_back(entry.partition);
  }
  std::ranges::sort(own);
  const bool gone = assigned ? own.empty() : rd_kafka_assignment_lost(client_->get()) != 0;
  if (gone && !partitions().empty()) {
    Lose(std::make_exception_ptr(Interrupted(
        "This process has lost its seat in {:?}: {}.", claim_.group,
        assigned ? "the group gave it to another" : "its session with the broker timed out")));
    // Left alone, librdkafka would join again at once, and could unseat the next holder.
    rd_kafka_unsubscribe(client_->get());
  }
  if (assigned) {
    const std::scoped_lock lock(mutex_);
    partitions_ = std::move(own);
  } else if (claim_.partitions > 1 && !lost_.stop_requested()) {
    // The group waits for this member. If a spare fills the vacancy meanwhile, nothing else moves.
    std::this_thread::sleep_for(500ms);
  }

  const PartitionList nothing(rd_kafka_topic_partition_list_new(0));
  rd_kafka_assign(client_->get(), assigned ? nothing.get() : nullptr);
}

void GroupSeat::Lose(std::exception_ptr why) {
  if (lost_.stop_requested()) return;
  why_lost_ = std::move(why);
  lost_.request_stop();
}

// A static member that closes keeps its seat, but one that unsubscribes gives it up.
void GroupSeat::Leave() {
  rd_kafka_t* handle = client_->get();
  const auto deadline = std::chrono::steady_clock::now() + 500ms;
  const auto serve_until = [&](auto done) {
    while (!done() && std::chrono::steady_clock::now() < deadline) {
      const Owned<rd_kafka_message_destroy> ignored(rd_kafka_consumer_poll(handle, 1));
    }
  };

  rd_kafka_unsubscribe(handle);
  // It forgets its id as it sends the request,
  serve_until([&] {
    char* id = rd_kafka_memberid(handle);
    const bool forgotten = id == nullptr || *id == '\0';
    rd_kafka_mem_free(handle, id);
    return forgotten;
  });
  // and closing waits for the answer.
  const Owned<rd_kafka_queue_destroy> queue(rd_kafka_queue_get_consumer(handle));
  const Owned<rd_kafka_error_destroy> error(rd_kafka_consumer_close_queue(handle, queue.get()));
  serve_until([&] { return error || rd_kafka_consumer_closed(handle) != 0; });
}

}  // namespace tiermix::kafka
