#pragma once

#include <chrono>
#include <exception>
#include <memory>
#include <mutex>
#include <stop_token>
#include <string>
#include <thread>
#include <vector>

#include "kafka/client_options.h"

struct rd_kafka_topic_partition_list_s;  // NOLINT(readability-identifier-naming)

namespace tiermix::kafka {

class Client;

// A static member of a consumer group, which asks for a topic's partitions and reads nothing from
// them: the group decides who holds each. It deals them out in turn, in the order of the members'
// instance ids. The seat's own thread answers the group, however busy the rest of the process is.
// Thread-safe.
class GroupSeat {
 public:
  struct Claim {
    std::string group;
    std::string topic;
    int32_t partitions = 1;  // Any beyond these count for nothing.
    std::string instance_id;
    std::string client_id;
  };

  // How long a member that has gone silent keeps its seat.
  static std::chrono::milliseconds Session(const ClientOptions& options);

  GroupSeat(const ClientOptions& options, Claim claim);
  // Leaves the group, so that the next in line need not wait for the session to time out.
  ~GroupSeat();

  // Those last assigned to it, in order.
  std::vector<int32_t> partitions() const;

  // Set for good when it had some, and all have gone to other members or may have.
  std::stop_token lost() const { return lost_.get_token(); }

  // Throws Interrupted, or Failure if joining again would not help.
  void ThrowIfLost() const;

 private:
  void Serve(const std::stop_token& stop);
  void OnRebalance(bool assigned, const rd_kafka_topic_partition_list_s& given);
  void Lose(std::exception_ptr why);
  void Leave();

  Claim claim_;
  mutable std::mutex mutex_;
  std::vector<int32_t> partitions_;
  std::exception_ptr why_lost_;  // Written before `lost_` is set.
  std::stop_source lost_;
  std::unique_ptr<Client> client_;
  std::jthread thread_;
};

}  // namespace tiermix::kafka
