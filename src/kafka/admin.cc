#include "kafka/admin.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <array>
#include <span>
#include <thread>

#include "base/errors.h"
#include "kafka/client.h"

namespace tiermix::kafka {
namespace {

using namespace std::chrono_literals;
using Reply = Owned<rd_kafka_event_destroy>;
using Resource = Owned<rd_kafka_ConfigResource_destroy>;

// Changing a topic takes the controller longer than a question takes a broker.
constexpr int kChangeMs = 30'000;

// Makes one request, by `send(options, queue)`, and waits for its reply.
template <typename Send>
Reply Request(const Client& client, const Attempt& attempt, int timeout_ms, Send send) {
  const Owned<rd_kafka_queue_destroy> queue(rd_kafka_queue_new(client.get()));
  const Owned<rd_kafka_AdminOptions_destroy> options(
      rd_kafka_AdminOptions_new(client.get(), RD_KAFKA_ADMIN_OP_ANY));
  rd_kafka_AdminOptions_set_request_timeout(options.get(), timeout_ms, nullptr, 0);
  rd_kafka_AdminOptions_set_operation_timeout(options.get(), timeout_ms, nullptr, 0);
  send(options.get(), queue.get());
  Reply reply(rd_kafka_queue_poll(queue.get(), -1));
  rd_kafka_poll(client.get(), 0);
  if (const rd_kafka_resp_err_t code = rd_kafka_event_error(reply.get())) {
    client.Fail(attempt, code, rd_kafka_event_error_string(reply.get()));
  }
  return reply;
}

// librdkafka returns a pointer, and a count through its last argument.
template <typename Item, typename Owner>
std::span<Item> Items(Item* (*list)(const Owner*, size_t*), const Owner* owner) {
  size_t count = 0;
  Item* items = list(owner, &count);
  return {items, count};
}

std::string_view OrEmpty(const char* text) { return text == nullptr ? "" : text; }

std::vector<GroupMember> MembersIn(const rd_kafka_ConsumerGroupDescription_t& group) {
  std::vector<GroupMember> members(rd_kafka_ConsumerGroupDescription_member_count(&group));
  for (size_t i = 0; i < members.size(); ++i) {
    const auto* member = rd_kafka_ConsumerGroupDescription_member(&group, i);
    members[i].instance_id = OrEmpty(rd_kafka_MemberDescription_group_instance_id(member));
    members[i].client_id = OrEmpty(rd_kafka_MemberDescription_client_id(member));
    members[i].host = OrEmpty(rd_kafka_MemberDescription_host(member));
    const auto* assignment = rd_kafka_MemberDescription_assignment(member);
    for (const auto& held : Entries(rd_kafka_MemberAssignment_partitions(assignment))) {
      members[i].partitions.push_back(held.partition);
    }
  }
  return members;
}

// Repeats `call` while it meets a state that passes, such as a partition without a leader.
template <typename Call>
void Retry(const Client& client, const Attempt& attempt, int timeout_ms, Call call) {
  const auto deadline = std::chrono::steady_clock::now() + timeout_ms * 1ms;
  for (;;) {
    const rd_kafka_resp_err_t code = call();
    rd_kafka_poll(client.get(), 0);
    if (code == RD_KAFKA_RESP_ERR_NO_ERROR) return;
    if (!WayForward(code, attempt).empty() || std::chrono::steady_clock::now() >= deadline) {
      client.Fail(attempt, code);
    }
    std::this_thread::sleep_for(10ms);
  }
}

// A user sees a topic if it may read it or write it. `operation` is the one that it is going to
// need.
std::optional<int32_t> CountPartitions(const Client& client, const std::string& topic,
                                       std::string_view operation) {
  const auto handle = client.OpenTopic(topic);
  std::optional<int32_t> partitions;
  const Attempt attempt{fmt::format("look up kafka:{}", topic), Acl(operation, "topic", topic)};
  Retry(client, attempt, kPatienceMs, [&] {
    const Metadata cluster = client.Describe(handle.get());
    const rd_kafka_metadata_topic_t& found = cluster->topics[0];
    if (found.err == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART) return RD_KAFKA_RESP_ERR_NO_ERROR;
    if (found.err == RD_KAFKA_RESP_ERR_NO_ERROR) partitions = found.partition_cnt;
    return found.err;
  });
  return partitions;
}

// `edge` is RD_KAFKA_OFFSET_BEGINNING or _END, which ListOffsets takes in place of a time.
std::vector<int64_t> ListOffsets(const Client& client, const std::string& topic, int32_t partitions,
                                 Share share, int64_t edge, int timeout_ms = kPatienceMs) {
  std::vector<int64_t> offsets(static_cast<size_t>(partitions), -1);
  const Attempt attempt{fmt::format("find the ends of kafka:{}", topic),
                        Acl("Read", "topic", topic)};
  Retry(client, attempt, timeout_ms, [&] {
    const PartitionList list(rd_kafka_topic_partition_list_new(partitions));
    for (int32_t partition = 0; partition < partitions; ++partition) {
      if (!share.Reads(partition)) continue;
      rd_kafka_topic_partition_list_add(list.get(), topic.c_str(), partition)->offset = edge;
    }
    if (list->cnt == 0) return RD_KAFKA_RESP_ERR_NO_ERROR;
    if (const auto code = rd_kafka_offsets_for_times(client.get(), list.get(), kPatienceMs)) {
      return code;
    }
    for (const auto& entry : Entries(list.get())) {
      if (entry.err != RD_KAFKA_RESP_ERR_NO_ERROR) return entry.err;
      // librdkafka leaves out, with no error, a partition whose leader it does not know.
      if (entry.offset < 0) return RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE;
      offsets[static_cast<size_t>(entry.partition)] = entry.offset;
    }
    return RD_KAFKA_RESP_ERR_NO_ERROR;
  });
  return offsets;
}

// The controller answers before brokers have heard of new partitions, or opened their logs.
void AwaitPartitions(const Admin& admin, const Client& client, const std::string& topic,
                     int32_t at_least) {
  int32_t partitions = 0;
  Retry(client, {fmt::format("see the new partitions of kafka:{}", topic)}, kChangeMs, [&] {
    partitions = admin.Partitions(topic).value_or(0);
    return partitions >= at_least ? RD_KAFKA_RESP_ERR_NO_ERROR
                                  : RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART;
  });
  ListOffsets(client, topic, partitions, {}, RD_KAFKA_OFFSET_END, kChangeMs);
}

}  // namespace

Admin::Admin(const ClientOptions& options, Isolation isolation)
    : options_(options),
      client_(std::make_unique<Client>(
          options,
          ClientSetup{.fixed = {{"isolation.level", isolation == Isolation::kCommitted
                                                        ? "read_committed"
                                                        : "read_uncommitted"},
                                // What bounds a query for watermarks, before librdkafka 2.3.
                                {"socket.timeout.ms", std::to_string(kPatienceMs)}},
                      .quiet = true})) {
  const Metadata cluster = client_->Describe(nullptr);
  const std::span brokers(cluster->brokers, static_cast<size_t>(cluster->broker_cnt));
  has_controller_ = std::ranges::count(brokers, rd_kafka_controllerid(client_->get(), 0),
                                       &rd_kafka_metadata_broker_t::id) > 0;
}

Admin::~Admin() = default;

std::optional<int32_t> Admin::Partitions(const std::string& topic) const {
  return CountPartitions(*client_, topic, "Read");
}

Watermarks Admin::WatermarksOf(const std::string& topic, int32_t partition) const {
  Watermarks marks;
  const Attempt attempt{fmt::format("find the ends of kafka:{}[{}]", topic, partition),
                        Acl("Read", "topic", topic)};
  Retry(*client_, attempt, kPatienceMs, [&] {
    return rd_kafka_query_watermark_offsets(client_->get(), topic.c_str(), partition, &marks.low,
                                            &marks.high, kPatienceMs);
  });
  return marks;
}

std::vector<Watermarks> Admin::AllWatermarks(const std::string& topic, int32_t partitions,
                                             Share share) const {
  // The starts come first, so that none lies past its end.
  const auto starts = ListOffsets(*client_, topic, partitions, share, RD_KAFKA_OFFSET_BEGINNING);
  std::vector<Watermarks> marks;
  for (const int64_t end : AllEnds(topic, partitions, share)) {
    marks.push_back({starts[marks.size()], end});
  }
  return marks;
}

std::vector<int64_t> Admin::AllEnds(const std::string& topic, int32_t partitions,
                                    Share share) const {
  return ListOffsets(*client_, topic, partitions, share, RD_KAFKA_OFFSET_END);
}

bool Admin::CreateIfMissing(const TopicSpec& topic) const {
  // Asking first needs no right to create.
  if (CountPartitions(*client_, topic.name, "Write")) return false;

  const Attempt attempt{fmt::format("create kafka:{}", topic.name),
                        Acl("Create", "topic", topic.name) + ", or create it yourself"};
  std::array<char, 256> error;
  const Owned<rd_kafka_NewTopic_destroy> wanted(
      rd_kafka_NewTopic_new(topic.name.c_str(), topic.partitions, TopicSpec::kBrokersDefault,
                            error.data(), error.size()));
  if (!wanted) client_->Fail(attempt, RD_KAFKA_RESP_ERR_INVALID_PARTITIONS, error.data());
  for (const auto& [name, value] : topic.config) {
    rd_kafka_NewTopic_set_config(wanted.get(), name.c_str(), value.c_str());
  }
  const Reply reply = Request(*client_, attempt, kChangeMs, [&](auto* options, auto* queue) {
    auto* one = wanted.get();
    rd_kafka_CreateTopics(client_->get(), &one, 1, options, queue);
  });
  const auto* result = Items(rd_kafka_CreateTopics_result_topics, reply.get()).front();
  const rd_kafka_resp_err_t code = rd_kafka_topic_result_error(result);
  if (code != RD_KAFKA_RESP_ERR_NO_ERROR && code != RD_KAFKA_RESP_ERR_TOPIC_ALREADY_EXISTS) {
    client_->Fail(attempt, code, OrEmpty(rd_kafka_topic_result_error_string(result)));
  }
  AwaitPartitions(*this, *client_, topic.name, 1);
  return code == RD_KAFKA_RESP_ERR_NO_ERROR;
}

void Admin::GrowTo(const std::string& topic, int32_t total) const {
  if (CountPartitions(*client_, topic, "Write") >= total) return;
  const Attempt attempt{fmt::format("add partitions to kafka:{}", topic),
                        Acl("Alter", "topic", topic)};
  std::array<char, 256> error;
  const Owned<rd_kafka_NewPartitions_destroy> wanted(rd_kafka_NewPartitions_new(
      topic.c_str(), static_cast<size_t>(total), error.data(), error.size()));
  if (!wanted) client_->Fail(attempt, RD_KAFKA_RESP_ERR_INVALID_PARTITIONS, error.data());
  const Reply reply = Request(*client_, attempt, kChangeMs, [&](auto* options, auto* queue) {
    auto* one = wanted.get();
    rd_kafka_CreatePartitions(client_->get(), &one, 1, options, queue);
  });
  const auto* result = Items(rd_kafka_CreatePartitions_result_topics, reply.get()).front();
  const rd_kafka_resp_err_t code = rd_kafka_topic_result_error(result);
  // The second says that another process was quicker.
  if (code != RD_KAFKA_RESP_ERR_NO_ERROR && code != RD_KAFKA_RESP_ERR_INVALID_PARTITIONS) {
    client_->Fail(attempt, code, OrEmpty(rd_kafka_topic_result_error_string(result)));
  }
  AwaitPartitions(*this, *client_, topic, total);
}

std::optional<TopicConfig> Admin::ConfigOf(const std::string& topic) const {
  if (!has_controller_) return std::nullopt;
  const Attempt attempt{fmt::format("read the settings of kafka:{}", topic)};
  const Resource resource(rd_kafka_ConfigResource_new(RD_KAFKA_RESOURCE_TOPIC, topic.c_str()));
  const Reply reply = Request(*client_, attempt, kPatienceMs, [&](auto* options, auto* queue) {
    auto* one = resource.get();
    rd_kafka_DescribeConfigs(client_->get(), &one, 1, options, queue);
  });
  const auto* found = Items(rd_kafka_DescribeConfigs_result_resources, reply.get()).front();
  const rd_kafka_resp_err_t code = rd_kafka_ConfigResource_error(found);
  if (code == RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED) {
    spdlog::warn("The retention and compaction of kafka:{} cannot be checked. Grant this user {}.",
                 topic, Acl("DescribeConfigs", "topic", topic));
    return std::nullopt;
  }
  if (code != RD_KAFKA_RESP_ERR_NO_ERROR) client_->Fail(attempt, code);
  TopicConfig config;
  for (const auto* entry : Items(rd_kafka_ConfigResource_configs, found)) {
    const char* value = rd_kafka_ConfigEntry_value(entry);
    if (value != nullptr) config[rd_kafka_ConfigEntry_name(entry)] = value;
  }
  return config;
}

// When a request for a group's coordinator times out, librdkafka 2.0.2 keeps it, and aborts the
// process once the broker is back. So these have a handle of their own, which no failure outlives.
void Admin::AskCoordinator(absl::FunctionRef<void(const Client&)> ask) const {
  const std::scoped_lock lock(group_mutex_);
  std::unique_ptr<Client> client = std::move(group_client_);
  if (!client) client = std::make_unique<Client>(options_, ClientSetup{.quiet = true});
  client->Describe(nullptr);  // An outage mostly ends here, with no such request made.
  ask(*client);
  group_client_ = std::move(client);
}

void Admin::LeaveCoordinator() const {
  const std::scoped_lock lock(group_mutex_);
  group_client_.reset();
}

std::optional<std::vector<GroupMember>> Admin::MembersOf(const std::string& group) const {
  if (!has_controller_) return std::nullopt;
  const Attempt attempt{fmt::format("look up the consumer group {:?}", group),
                        Acl("Read", "group", group)};
  std::vector<GroupMember> members;
  AskCoordinator([&](const Client& client) {
    // A broker that has just started is still loading its groups.
    Retry(client, attempt, kPatienceMs, [&] {
      const Reply reply = Request(client, attempt, kPatienceMs, [&](auto* options, auto* queue) {
        const char* one = group.c_str();
        rd_kafka_DescribeConsumerGroups(client.get(), &one, 1, options, queue);
      });
      const auto* found = Items(rd_kafka_DescribeConsumerGroups_result_groups, reply.get()).front();
      const auto code = rd_kafka_error_code(rd_kafka_ConsumerGroupDescription_error(found));
      // librdkafka's own errors are negative. The handle must not outlive one.
      if (code < 0) client.Fail(attempt, code);
      members = MembersIn(*found);
      return code;
    });
  });
  return members;
}

std::vector<TopicOffset> Admin::OffsetsOf(const std::string& group) const {
  const Attempt attempt{fmt::format("read the offsets of the consumer group {:?}", group),
                        Acl("Read", "group", group)};
  const Owned<rd_kafka_ListConsumerGroupOffsets_destroy> all(
      rd_kafka_ListConsumerGroupOffsets_new(group.c_str(), nullptr));
  std::vector<TopicOffset> offsets;
  AskCoordinator([&](const Client& client) {
    const Reply reply = Request(client, attempt, kPatienceMs, [&](auto* options, auto* queue) {
      auto* one = all.get();
      rd_kafka_ListConsumerGroupOffsets(client.get(), &one, 1, options, queue);
    });
    const auto* result =
        Items(rd_kafka_ListConsumerGroupOffsets_result_groups, reply.get()).front();
    if (const auto code = rd_kafka_error_code(rd_kafka_group_result_error(result)))
      client.Fail(attempt, code);
    for (const auto& at : Entries(rd_kafka_group_result_partitions(result))) {
      if (at.offset >= 0) offsets.push_back({at.topic, at.partition, at.offset});
    }
  });
  return offsets;
}

}  // namespace tiermix::kafka
