#pragma once

#include <absl/functional/function_ref.h>

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "kafka/client_options.h"
#include "model/batch.h"
#include "model/share.h"

namespace tiermix::kafka {

class Client;

// The offsets that a partition holds: `low` and up, short of `high`.
struct Watermarks {
  int64_t low = 0;
  int64_t high = 0;
};

// Whether a partition ends where its first open transaction begins, or at its last record.
enum class Isolation : uint8_t { kCommitted, kUncommitted };

using TopicConfig = std::map<std::string, std::string>;

struct GroupMember {
  std::string instance_id;  // Empty unless it is a static member.
  std::string client_id;
  std::string host;
  std::vector<int32_t> partitions;  // None during a rebalance.
};

struct TopicSpec {
  static constexpr int32_t kBrokersDefault = -1;

  std::string name;
  int32_t partitions = kBrokersDefault;
  TopicConfig config;
};

// Asks about topics, and makes them. Thread-safe. Every call, the constructor too, throws
// Interrupted if no broker answers within about 5 s, and Failure if one refuses.
class Admin {
 public:
  explicit Admin(const ClientOptions& options, Isolation isolation = Isolation::kCommitted);
  ~Admin();

  const ClientOptions& options() const { return options_; }

  // None if there is no such topic. Asking never creates it.
  std::optional<int32_t> Partitions(const std::string& topic) const;
  bool Exists(const std::string& topic) const { return Partitions(topic).has_value(); }

  Watermarks WatermarksOf(const std::string& topic, int32_t partition) const;

  // These ask each broker about all its partitions at once. They answer for each of the first
  // `partitions`, with -1 for those that `share` does not read.
  std::vector<Watermarks> AllWatermarks(const std::string& topic, int32_t partitions,
                                        Share share = {}) const;
  std::vector<int64_t> AllEnds(const std::string& topic, int32_t partitions,
                               Share share = {}) const;

  // Returns once the topic can be used: true if it was created, false if it was there.
  bool CreateIfMissing(const TopicSpec& topic) const;

  // Adds partitions until there are `total`, if there are fewer.
  void GrowTo(const std::string& topic, int32_t total) const;

  // A topic's settings, defaults included. None if the cluster will not tell, with a warning if
  // that is for want of an ACL.
  std::optional<TopicConfig> ConfigOf(const std::string& topic) const;

  // The live members of a consumer group. None if the cluster has no way to tell.
  std::optional<std::vector<GroupMember>> MembersOf(const std::string& group) const;

  // Closes the connection that MembersOf keeps. Even an idle client takes some CPU.
  void LeaveCoordinator() const;

  // The offsets that a group has committed.
  std::vector<TopicOffset> OffsetsOf(const std::string& group) const;

 private:
  void AskCoordinator(absl::FunctionRef<void(const Client&)> ask) const;

  ClientOptions options_;
  std::unique_ptr<Client> client_;
  mutable std::mutex group_mutex_;
  mutable std::unique_ptr<Client> group_client_;
  // The mock cluster has none, and answers no administrative request.
  bool has_controller_ = false;
};

}  // namespace tiermix::kafka
