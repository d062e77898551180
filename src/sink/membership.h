#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "kafka/admin.h"
#include "kafka/group_seat.h"

namespace tiermix {

// One of a job's processes, as the group shows it.
struct Member {
  std::string host;
  std::string url;  // Empty if it serves no HTTP.
  std::vector<uint32_t> tasks;
};

// A process's place in its job's consumer group, which deals out the tasks as the partitions of
// the journal. The group has at most a member for each task. A further process is a spare: it
// watches from outside, since joining could take a task from its holder. Not thread-safe.
class Membership {
 public:
  struct Options {
    kafka::ClientOptions client;
    std::string name;
    uint32_t tasks = 1;
    // One for each state folder. With the same one, a restart takes its seat back at once.
    std::string instance_id;
    std::string url;
    // Those that all the job's processes must share, by key.
    std::map<std::string, std::string> settings;
  };

  enum class Standing : uint8_t {
    kWaiting,  // For the group, or for a member that disagrees to go.
    kMayJoin,
    kSpare,
    kHolder,
  };

  // `admin` must outlive it.
  Membership(const kafka::Admin& admin, Options options);

  // Call it often: it asks the broker only when that is due. Throws Interrupted when the seat is
  // lost, and UsageError if a member's settings differ for longer than a dead member would linger.
  void Poll();
  Standing standing() const { return standing_; }
  // After kMayJoin. The journal must exist.
  void Join();

  // For a holder.
  const std::vector<uint32_t>& tasks() const { return self_.tasks; }
  const std::string& seat_id() const { return seat_id_; }
  std::stop_token lost() const { return seat_ ? seat_->lost() : std::stop_token(); }

  const Member& self() const { return self_; }
  // As last seen.
  const std::vector<Member>& others() const { return others_; }

 private:
  using Time = std::chrono::steady_clock::time_point;

  std::vector<uint32_t> TasksAmong(const std::vector<int32_t>& partitions) const;
  Standing Look(const std::vector<uint32_t>& given);
  void Dispute(const Member& member, const std::string& differences);
  std::string ChooseSeat(const std::vector<kafka::GroupMember>& members) const;

  const kafka::Admin& admin_;
  Options options_;
  Member self_;
  std::string card_;
  std::string seat_id_;
  std::unique_ptr<kafka::GroupSeat> seat_;

  std::vector<Member> others_;
  Standing standing_ = Standing::kWaiting;
  Time next_look_;
  Time joined_;
  std::optional<Time> disputed_since_;
};

}  // namespace tiermix
