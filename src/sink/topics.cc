#include "sink/topics.h"

#include <absl/strings/match.h>
#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <chrono>
#include <vector>

#include "base/errors.h"
#include "kafka/producer.h"
#include "kafka/properties.h"

namespace tiermix {
namespace {

// A producer has one batch in flight for each partition, so a few keep the broker busy. Each costs
// a request and a marker in every transaction.
constexpr int32_t kRowPartitions = 4;

constexpr int64_t kDefaultBatchBytes = 1'000'000;  // librdkafka's, and just under Kafka's limit.
constexpr int64_t kJournalMessageBytes = 1'000'000;

// Every seller is journaled again within 30 days, whatever the window.
int64_t RetentionMs(int window_days) {
  return std::chrono::milliseconds(std::chrono::days(std::max(window_days, 30) + 7)).count();
}

kafka::TopicSpec RowTopicSpec(const std::string& name) {
  return {name, kRowPartitions, {{"cleanup.policy", "compact"}}};
}

kafka::TopicSpec JournalTopicSpec(const std::string& name, int window_days, uint32_t tasks = 1) {
  return {name,
          static_cast<int32_t>(tasks),
          {{"cleanup.policy", "delete"},
           {"message.timestamp.type", "LogAppendTime"},
           {"retention.ms", std::to_string(RetentionMs(window_days))},
           {"retention.bytes", "-1"},
           {"max.message.bytes", std::to_string(2 * kJournalMessageBytes)}}};
}

// For the settings that the cluster will not tell, the wanted ones are taken on trust.
kafka::TopicConfig Completed(std::optional<kafka::TopicConfig> told,
                             const kafka::TopicSpec& wanted) {
  kafka::TopicConfig config = std::move(told).value_or(kafka::TopicConfig());
  config.insert(wanted.config.begin(), wanted.config.end());
  return config;
}

// Returns the topic's settings.
kafka::TopicConfig Prepare(const kafka::Admin& admin, const kafka::TopicSpec& wanted) {
  if (admin.CreateIfMissing(wanted)) spdlog::info("Created the topic {}", wanted.name);
  return Completed(admin.ConfigOf(wanted.name), wanted);
}

int64_t MaxMessageBytes(const kafka::TopicConfig& config) {
  const auto found = config.find("max.message.bytes");
  return found == config.end() ? kDefaultBatchBytes : std::stol(found->second);
}

// Less the batch's header, and what a codec adds to bytes that it cannot compress.
size_t BatchBytes(const kafka::TopicConfig& config) {
  const int64_t limit = MaxMessageBytes(config);
  return static_cast<size_t>(std::max<int64_t>(limit - limit / 128 - 256, 1));
}

// Each as "SETTING from THIS to THAT".
std::vector<std::string> ChangesForJournal(kafka::TopicConfig& config, int64_t retention_ms) {
  std::vector<std::string> changes;
  const auto require = [&](bool fit, const std::string& name, const std::string& wanted) {
    if (!fit) changes.push_back(fmt::format("{} from {} to {}", name, config[name], wanted));
  };
  const int64_t kept_ms = std::stol(config["retention.ms"]);
  require(!absl::StrContains(config["cleanup.policy"], "compact"), "cleanup.policy", "delete");
  require(kept_ms < 0 || kept_ms >= retention_ms, "retention.ms",
          fmt::format("{} or more", retention_ms));
  require(std::stol(config["retention.bytes"]) < 0, "retention.bytes", "-1");
  require(MaxMessageBytes(config) >= kJournalMessageBytes, "max.message.bytes",
          fmt::format("{} or more", kJournalMessageBytes));
  return changes;
}

void Enforce(const TopicFaults& faults) {
  if (!faults.refusal.empty()) throw UsageError("{}", faults.refusal);
  for (const std::string& warning : faults.warnings) spdlog::warn("{}", warning);
}

}  // namespace

std::string JournalTopic(const std::string& job_name) { return job_name + "-journal"; }

std::string ShuffleTopic(const std::string& job_name) { return job_name + "-shuffle"; }

TopicFaults JudgeRowTopic(const std::string& name, std::optional<kafka::TopicConfig> told) {
  auto config = Completed(std::move(told), RowTopicSpec(name));
  if (config["cleanup.policy"] == "compact") return {};
  return {.warnings = {fmt::format(
              "The topic {} has cleanup.policy={}, so a quiet buyer's row will drop out of it. Set "
              "cleanup.policy=compact to keep every row.",
              name, config["cleanup.policy"])}};
}

TopicFaults JudgeJournalTopic(const std::string& name, std::optional<kafka::TopicConfig> told,
                              int window_days) {
  auto config = Completed(std::move(told), JournalTopicSpec(name, window_days));
  if (const auto changes = ChangesForJournal(config, RetentionMs(window_days)); !changes.empty()) {
    return {fmt::format(
        "The topic {} cannot be this job's journal, as it would drop or refuse what a lost disk is "
        "rebuilt from. Change {}.",
        name, fmt::join(changes, ", and "))};
  }
  TopicFaults faults;
  if (config["message.timestamp.type"] != "LogAppendTime") {
    faults.warnings.push_back(fmt::format(
        "The topic {} does not have the broker's time, so its entries have this machine's. Set "
        "message.timestamp.type=LogAppendTime.",
        name));
  }
  if (config["unclean.leader.election.enable"] == "true") {
    faults.warnings.push_back(
        fmt::format("The topic {} can lose committed entries when a broker fails. Set "
                    "unclean.leader.election.enable=false.",
                    name));
  }
  return faults;
}

size_t PrepareRowTopic(const kafka::Admin& admin, const std::string& name) {
  const auto config = Prepare(admin, RowTopicSpec(name));
  Enforce(JudgeRowTopic(name, config));
  return BatchBytes(config);
}

size_t PrepareJournalTopic(const kafka::Admin& admin, const std::string& name,
                           const TableShape& shape) {
  const kafka::TopicSpec wanted = JournalTopicSpec(name, shape.window_days, shape.share.tasks);
  const auto config = Prepare(admin, wanted);
  Enforce(JudgeJournalTopic(name, config, shape.window_days));
  admin.GrowTo(name, wanted.partitions);
  return BatchBytes(config);
}

size_t PrepareShuffleTopic(const kafka::Admin& admin, const std::string& name,
                           const TableShape& shape) {
  // A parcel is wanted only until it is read, so this is how long a job may stand still.
  constexpr std::chrono::milliseconds kRetention = std::chrono::days(14);
  kafka::TopicSpec wanted = JournalTopicSpec(name, shape.window_days, shape.share.tasks);
  wanted.config["retention.ms"] = std::to_string(kRetention.count());
  const auto config = Prepare(admin, wanted);
  admin.GrowTo(name, wanted.partitions);
  return BatchBytes(config);
}

size_t PrepareDeadLetterTopic(const kafka::Admin& admin, const std::string& name, int window_days) {
  return BatchBytes(Prepare(admin, {name,
                                    1,
                                    {{"cleanup.policy", "delete"},
                                     {"retention.ms", std::to_string(RetentionMs(window_days))}}}));
}

Instant ReadBrokerClock(const kafka::ClientOptions& client, const std::string& job_name) {
  const std::string name = job_name + "-clock";
  if (kafka::Admin(client).CreateIfMissing(
          {name, 1, {{"cleanup.policy", "delete"}, {"message.timestamp.type", "LogAppendTime"}}})) {
    spdlog::info("Created the topic {}", name);
  }
  kafka::Producer producer(client);
  const auto stamped = producer.Deliver(producer.Open(name), {.key = "", .value = ""});
  if (stamped.broker_time) return *stamped.broker_time;
  throw Failure(
      "The topic {} does not have the broker's time. Set message.timestamp.type=LogAppendTime.",
      name);
}

kafka::ClientOptions WithBatchLimit(kafka::ClientOptions options, size_t batch_bytes) {
  const int64_t wanted = kafka::NumericProperty(options, "batch.size", kDefaultBatchBytes);
  options.properties["batch.size"] =
      std::to_string(std::min(wanted, static_cast<int64_t>(batch_bytes)));
  return options;
}

}  // namespace tiermix
