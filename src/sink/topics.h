#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "kafka/admin.h"
#include "model/table_shape.h"

// The topics that tiermix writes. Each Prepare creates one if it is missing, checks it if not, and
// never changes its settings. It returns how many bytes of records it is sure to accept in one
// batch.
namespace tiermix {

std::string JournalTopic(const std::string& job_name);
std::string ShuffleTopic(const std::string& job_name);

// What is wrong with a topic as it stands.
struct TopicFaults {
  std::string refusal;  // Empty if it can be used.
  std::vector<std::string> warnings;
};

// `told` is what Admin::ConfigOf gave. Settings that it lacks are taken on trust.
TopicFaults JudgeRowTopic(const std::string& name, std::optional<kafka::TopicConfig> told);
TopicFaults JudgeJournalTopic(const std::string& name, std::optional<kafka::TopicConfig> told,
                              int window_days);

size_t PrepareRowTopic(const kafka::Admin& admin, const std::string& name);

// These two have a partition for each task, and are given more if need be. The first throws
// UsageError if the topic is unfit, as it is with a retention too short for the window.
size_t PrepareJournalTopic(const kafka::Admin& admin, const std::string& name,
                           const TableShape& shape);
size_t PrepareShuffleTopic(const kafka::Admin& admin, const std::string& name,
                           const TableShape& shape);

size_t PrepareDeadLetterTopic(const kafka::Admin& admin, const std::string& name, int window_days);

// Writes an empty record to the topic NAME-clock, and returns the time that the broker gave it.
// Kafka tells its time in no other way.
Instant ReadBrokerClock(const kafka::ClientOptions& client, const std::string& job_name);

// A broker refuses a batch over a topic's limit, and librdkafka does not split it.
kafka::ClientOptions WithBatchLimit(kafka::ClientOptions options, size_t batch_bytes);

}  // namespace tiermix
