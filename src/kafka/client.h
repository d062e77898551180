#pragma once

#include <librdkafka/rdkafka.h>

#include <chrono>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "kafka/client_options.h"
#include "kafka/diagnosis.h"

// What the classes of this folder share. Nothing outside it includes this header.
namespace tiermix::kafka {

template <auto Destroy>
struct Deleter;

template <typename T, void (*Destroy)(T*)>
struct Deleter<Destroy> {
  using Object = T;
  void operator()(T* object) const { Destroy(object); }
};

// Owns an object of librdkafka's, named by the function that destroys it.
template <auto Destroy>
using Owned = std::unique_ptr<typename Deleter<Destroy>::Object, Deleter<Destroy>>;

using PartitionList = Owned<rd_kafka_topic_partition_list_destroy>;
using Metadata = Owned<rd_kafka_metadata_destroy>;
using Properties = std::map<std::string, std::string>;

// How long a broker may take over a simple question before it counts as unreachable.
inline constexpr int kPatienceMs = 5000;

// `list` may be null.
inline std::span<const rd_kafka_topic_partition_t> Entries(
    const rd_kafka_topic_partition_list_t* list) {
  if (list == nullptr) return {};
  return {list->elems, static_cast<size_t>(list->cnt)};
}

// Empty if it is not set, or there is no such property.
std::string PropertyOf(const rd_kafka_conf_t& conf, const char* name);

struct ClientSetup {
  rd_kafka_type_t type = RD_KAFKA_CONSUMER;
  Properties defaults;  // The user's properties override these,
  Properties fixed;     // and these override the user's.
  // Whether to leave connection trouble out of the log, since its calls throw it.
  bool quiet = false;

  // Called from a poll. They must not throw.
  std::function<void(const rd_kafka_message_t&)> on_delivery;
  std::function<void(bool assigned, const rd_kafka_topic_partition_list_t&)> on_rebalance;
};

// One librdkafka handle, its log and its errors. Thread-safe.
class Client {
 public:
  // Throws UsageError for bad properties. Does not wait for a broker.
  Client(const ClientOptions& options, ClientSetup setup);
  Client(const Client&) = delete;
  Client& operator=(const Client&) = delete;
  ~Client();

  rd_kafka_t* get() const { return handle_; }

  // A property's value in effect.
  std::string Property(const char* name) const;

  Owned<rd_kafka_topic_destroy> OpenTopic(const std::string& name) const;

  // The brokers, and `topic` unless it is null. Throws unless one answers within kPatienceMs.
  Metadata Describe(rd_kafka_topic_t* topic) const;

  // Throws Failure if trying again cannot help, and otherwise Interrupted. `detail` is
  // librdkafka's account, if it gave one.
  [[noreturn]] void Fail(Attempt attempt, rd_kafka_resp_err_t code,
                         std::string_view detail = {}) const;

 private:
  using Time = std::chrono::steady_clock::time_point;

  // A failed connection. It explains the calls that then time out.
  struct Trouble {
    std::string line;
    std::string way_forward;  // Empty if it may pass.
    Time until;
  };

  static void OnLog(const rd_kafka_t* handle, int level, const char* facility, const char* text);
  // Keeps the causes that librdkafka tells only its log.
  void Remember(std::string_view facility, std::string_view line);

  std::string brokers_;
  std::string sasl_mechanism_;
  ClientSetup setup_;

  mutable std::mutex mutex_;
  Trouble trouble_;
  std::optional<std::string> forbidden_topic_;

  rd_kafka_t* handle_ = nullptr;
};

}  // namespace tiermix::kafka
