#include "sink/membership.h"

#include <absl/strings/escaping.h>
#include <absl/strings/match.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <spdlog/spdlog.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <utility>

#include "base/errors.h"
#include "sink/topics.h"
#include "tiermix/cluster.pb.h"

namespace tiermix {
namespace {

using namespace std::chrono_literals;
using Settings = std::map<std::string, std::string>;

// A client id is all that librdkafka lets a member say of itself.
constexpr std::string_view kCardPrefix = "tiermix.";

Member Self(const std::string& url) {
  std::array<char, HOST_NAME_MAX + 1> name{};
  gethostname(name.data(), HOST_NAME_MAX);
  const std::string host = fmt::format("//{}:", name.data());
  return {name.data(), absl::StrReplaceAll(url, {{"//0.0.0.0:", host}, {"//[::]:", host}})};
}

std::string WriteCard(const Member& self, const Settings& settings) {
  proto::Card card;
  card.set_host(self.host);
  card.set_url(self.url);
  for (const auto& [key, value] : settings) {
    proto::Card::Setting& setting = *card.add_settings();
    setting.set_key(key);
    setting.set_value(value);
  }
  return std::string(kCardPrefix) + absl::WebSafeBase64Escape(card.SerializeAsString());
}

// Of a member that has none, only its address is known.
proto::Card ReadCard(const kafka::GroupMember& member) {
  proto::Card card;
  std::string bytes;
  if (!member.client_id.starts_with(kCardPrefix) ||
      !absl::WebSafeBase64Unescape(member.client_id.substr(kCardPrefix.size()), &bytes) ||
      !card.ParseFromString(bytes)) {
    card.Clear();
    card.set_host(member.host);
  }
  return card;
}

std::string Differences(const Settings& own, const proto::Card& other) {
  std::vector<std::string> differences;
  for (const proto::Card::Setting& setting : other.settings()) {
    const auto found = own.find(setting.key());
    if (found == own.end() || found->second == setting.value()) continue;
    differences.push_back(fmt::format("{} is {:?} here and {:?} there", found->first, found->second,
                                      setting.value()));
  }
  return absl::StrJoin(differences, "; ");
}

}  // namespace

Membership::Membership(const kafka::Admin& admin, Options options)
    : admin_(admin),
      options_(std::move(options)),
      self_(Self(options_.url)),
      card_(WriteCard(self_, options_.settings)) {}

void Membership::Poll() {
  if (seat_ && seat_->lost().stop_requested()) {
    self_.tasks.clear();
    standing_ = Standing::kWaiting;
    next_look_ = {};
    std::exchange(seat_, nullptr)->ThrowIfLost();
  }
  const std::vector<uint32_t> given =
      seat_ ? TasksAmong(seat_->partitions()) : std::vector<uint32_t>();
  const Time now = std::chrono::steady_clock::now();
  const bool alone = standing_ == Standing::kHolder && options_.tasks == 1;
  if (alone) admin_.LeaveCoordinator();
  if (given == self_.tasks && (alone || now < next_look_)) return;
  standing_ = Look(given);
  next_look_ = now + (standing_ == Standing::kHolder ? 1s : 200ms);
}

// An earlier split may have left the journal more partitions.
std::vector<uint32_t> Membership::TasksAmong(const std::vector<int32_t>& partitions) const {
  std::vector<uint32_t> tasks(partitions.begin(), partitions.end());
  std::erase_if(tasks, [&](uint32_t task) { return task >= options_.tasks; });
  return tasks;
}

Membership::Standing Membership::Look(const std::vector<uint32_t>& given) {
  const auto members = admin_.MembersOf(options_.name).value_or(std::vector<kafka::GroupMember>());
  others_.clear();
  bool disputed = false;
  for (const kafka::GroupMember& member : members) {
    if (absl::StrContains(member.instance_id, options_.instance_id)) continue;
    const proto::Card card = ReadCard(member);
    others_.push_back({card.host(), card.url(), TasksAmong(member.partitions)});
    const std::string differences = Differences(options_.settings, card);
    // Of two that joined at once, the one with the later seat yields.
    if (differences.empty() || (seat_ && seat_id_ < member.instance_id)) continue;
    disputed = true;
    Dispute(others_.back(), differences);
  }
  if (disputed) return Standing::kWaiting;
  disputed_since_.reset();

  self_.tasks = given;
  if (!self_.tasks.empty()) return Standing::kHolder;
  // Of several that saw one vacancy, the group picks one, and the rest wait inside it.
  constexpr auto kUsualJoin = 5s;
  if (seat_) {
    const bool surplus =
        others_.size() >= options_.tasks && std::chrono::steady_clock::now() > joined_ + kUsualJoin;
    return surplus ? Standing::kSpare : Standing::kWaiting;
  }
  seat_id_ = ChooseSeat(members);
  if (!seat_id_.empty()) return Standing::kMayJoin;
  // The seat in the way may be this folder's own, from a killed process with another card.
  return others_.size() < options_.tasks ? Standing::kWaiting : Standing::kSpare;
}

void Membership::Dispute(const Member& member, const std::string& differences) {
  seat_.reset();
  self_.tasks.clear();
  const std::string dispute = fmt::format("The job {:?} runs on {:?} with other settings: {}.",
                                          options_.name, member.host, differences);
  const Time now = std::chrono::steady_clock::now();
  if (!disputed_since_) {
    disputed_since_ = now;
    spdlog::warn("{} Waiting to see whether that process is alive.", dispute);
  }
  if (now < *disputed_since_ + kafka::GroupSeat::Session(options_.client) + 2s) return;
  throw UsageError("{} Give this process the same, or first stop all the others, spares too.",
                   dispute);
}

// A seat's id starts with its rank. A newcomer takes the lowest that is free, and with it the tasks
// of the member that had it. The id ends with a digest of the card, since a broker keeps a static
// member's first client id. Empty if there is no room.
std::string Membership::ChooseSeat(const std::vector<kafka::GroupMember>& members) const {
  const std::string own = fmt::format("{}-{:08x}", options_.instance_id,
                                      static_cast<uint32_t>(std::hash<std::string>()(card_)));
  for (const kafka::GroupMember& member : members) {
    if (member.instance_id.ends_with(own)) return member.instance_id;
  }
  if (members.size() >= options_.tasks) return "";
  for (int rank = 0;; ++rank) {
    const std::string start = fmt::format("{:02}-", rank);
    const auto has_it = [&](const auto& member) { return member.instance_id.starts_with(start); };
    if (std::ranges::none_of(members, has_it)) return start + own;
  }
}

void Membership::Join() {
  seat_ = std::make_unique<kafka::GroupSeat>(
      options_.client, kafka::GroupSeat::Claim{.group = options_.name,
                                               .topic = JournalTopic(options_.name),
                                               .partitions = static_cast<int32_t>(options_.tasks),
                                               .instance_id = seat_id_,
                                               .client_id = card_});
  standing_ = Standing::kWaiting;
  joined_ = std::chrono::steady_clock::now();
}

}  // namespace tiermix
