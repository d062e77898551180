#include "kafka/holes.h"

#include <absl/cleanup/cleanup.h>
#include <fmt/core.h>

#include "kafka/client.h"

namespace tiermix::kafka {

// No call delivers a marker, but each moves the position. So this takes one entry at a time, and
// watches the position.
std::optional<int64_t> FindHole(const ClientOptions& options, const std::string& topic,
                                int32_t partition, int64_t begin, int64_t end) {
  const Client client(options, {.fixed = {{"auto.offset.reset", "error"},
                                          {"consume.callback.max.messages", "1"},
                                          {"enable.auto.commit", "false"},
                                          {"enable.auto.offset.store", "false"},
                                          {"enable.partition.eof", "true"},
                                          {"fetch.wait.max.ms", "10"},
                                          {"isolation.level", "read_uncommitted"},
                                          {"queued.max.messages.kbytes", "8192"}},
                                .quiet = true});
  const Attempt attempt{fmt::format("read kafka:{}[{}]", topic, partition),
                        Acl("Read", "topic", topic)};
  const auto handle = client.OpenTopic(topic);
  client.Describe(handle.get());
  if (rd_kafka_consume_start(handle.get(), partition, begin) != 0) {
    client.Fail(attempt, rd_kafka_last_error());
  }
  const absl::Cleanup stop = [&] { rd_kafka_consume_stop(handle.get(), partition); };

  const PartitionList list(rd_kafka_topic_partition_list_new(1));
  const auto* position = rd_kafka_topic_partition_list_add(list.get(), topic.c_str(), partition);
  const auto note_error = [](rd_kafka_message_t* message, void* error) {
    *static_cast<rd_kafka_resp_err_t*>(error) = message->err;
  };
  for (int64_t next = begin; next < end;) {
    rd_kafka_resp_err_t error = RD_KAFKA_RESP_ERR_NO_ERROR;
    if (rd_kafka_consume_callback(handle.get(), partition, kPatienceMs, note_error, &error) <= 0) {
      error = RD_KAFKA_RESP_ERR__TIMED_OUT;
    }
    if (error == RD_KAFKA_RESP_ERR__PARTITION_EOF ||
        error == RD_KAFKA_RESP_ERR__AUTO_OFFSET_RESET) {
      return next;
    }
    if (error != RD_KAFKA_RESP_ERR_NO_ERROR) client.Fail(attempt, error);
    rd_kafka_position(client.get(), list.get());
    if (position->offset > next + 1) return next;
    if (position->offset > next) ++next;
  }
  return std::nullopt;
}

}  // namespace tiermix::kafka
