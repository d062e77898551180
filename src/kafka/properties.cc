#include "kafka/properties.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/numbers.h>

#include <algorithm>
#include <array>
#include <string_view>

#include "base/errors.h"
#include "kafka/client.h"

namespace tiermix::kafka {
namespace {

// A property that tiermix decides.
struct Reserved {
  std::string_view name;
  std::string_view why;
  std::array<std::string_view, 2> harmless;  // Values that say what tiermix does anyway.
};

constexpr std::string_view kAddress = "the address is kafka.brokers";
constexpr std::string_view kNamed = "the job's name sets it";
constexpr std::string_view kOwnership = "one process at a time must hold the task";
constexpr std::string_view kOffsets = "offsets are committed together with the rows";
constexpr std::string_view kDelivery = "rows could be lost, repeated or reordered";
constexpr std::string_view kInternal = "tiermix depends on its own value";

constexpr auto kReserved = std::to_array<Reserved>({
    {"bootstrap.servers", kAddress},
    {"metadata.broker.list", kAddress},
    {"test.mock.num.brokers", kAddress},
    {"group.id", kNamed},
    {"transactional.id", kNamed},
    {"group.instance.id", kOwnership},
    {"group.protocol", kOwnership, {"classic"}},
    {"group.protocol.type", kOwnership, {"consumer"}},
    {"partition.assignment.strategy", kOwnership, {"range", "roundrobin"}},
    {"enable.auto.commit", kOffsets, {"false"}},
    {"auto.commit.enable", kOffsets, {"false"}},
    {"enable.auto.offset.store", kOffsets, {"false"}},
    {"auto.offset.reset", "lost records would go unnoticed", {"error"}},
    {"isolation.level", "aborted records would be counted", {"read_committed"}},
    {"check.crcs", "damaged records would be counted", {"true"}},
    {"enable.idempotence", kDelivery, {"true"}},
    {"acks", kDelivery, {"all", "-1"}},
    {"request.required.acks", kDelivery, {"all", "-1"}},
    {"queuing.strategy", kDelivery, {"fifo"}},
    {"partitioner", "a buyer's rows must stay in one partition", {"murmur2_random"}},
    {"allow.auto.create.topics", "a mistyped topic would be created", {"false"}},
    {"api.version.request", kInternal, {"true"}},
    {"delivery.report.only.error", kInternal, {"false"}},
    {"enable.partition.eof", kInternal, {"true"}},
    {"enabled_events", kInternal},
    {"log_level", "failed connections are explained from the log", {"6", "7"}},
    {"log.queue", kInternal, {"false"}},
});

void CheckNotReserved(const std::string& name, const std::string& value) {
  // librdkafka takes a topic's property with or without this.
  constexpr std::string_view kTopicPrefix = "topic.";
  const std::string bare = name.substr(name.starts_with(kTopicPrefix) ? kTopicPrefix.size() : 0);
  const auto* reserved = std::ranges::find(kReserved, bare, &Reserved::name);
  if (reserved == kReserved.end()) return;
  if (!value.empty() && std::ranges::count(reserved->harmless, absl::AsciiStrToLower(value)) > 0) {
    return;
  }
  throw UsageError("kafka.properties sets {:?}, but {}. Remove it.", name, reserved->why);
}

// What a Java client's settings, which managed services hand out, are called here.
std::string_view InsteadOfJavas(std::string_view name) {
  if (name == "sasl.jaas.config") return "sasl.username and sasl.password";
  if (name.starts_with("ssl.truststore.")) return "ssl.ca.location to a PEM file";
  if (name == "ssl.keystore.type") return "ssl.keystore.location to a PKCS#12 file";
  return {};
}

void Set(const std::string& name, const std::string& value, rd_kafka_conf_t& conf) {
  if (const std::string_view instead = InsteadOfJavas(name); !instead.empty()) {
    throw UsageError("kafka.properties sets {:?}, which is for Java clients. Set {} instead.", name,
                     instead);
  }
  // It may quote the value, so it is not shown.
  std::array<char, 512> error{};
  const rd_kafka_conf_res_t result =
      rd_kafka_conf_set(&conf, name.c_str(), value.c_str(), error.data(), error.size());
  if (result == RD_KAFKA_CONF_OK) return;
  if (absl::StrContains(error.data(), "not supported in this build")) {
    throw UsageError(
        "kafka.properties sets {:?}, but this librdkafka {} was built without what that needs. "
        "docs/install.md shows how to use another.",
        name, rd_kafka_version_str());
  }
  throw UsageError(
      "kafka.properties sets {:?}, but librdkafka {} {}. Its CONFIGURATION.md lists the "
      "properties and their values; some differ from Java's.",
      name, rd_kafka_version_str(),
      result == RD_KAFKA_CONF_UNKNOWN ? "has no such property" : "does not take that value");
}

// librdkafka would pass over these mistakes, and connect in the clear, as nobody, or never.
void CheckSecurity(const rd_kafka_conf_t& conf) {
  const auto has = [&](const char* name) { return !PropertyOf(conf, name).empty(); };
  const std::string protocol = PropertyOf(conf, "security.protocol");
  const std::string mechanism = PropertyOf(conf, "sasl.mechanisms");
  const bool sasl = protocol.starts_with("sasl");

  const auto refuse_unused = [&](const char* name, const char* wanted) {
    if (!has(name)) return;
    throw UsageError(
        "kafka.properties sets {:?}, but security.protocol is {}, which does not use it. Set "
        "security.protocol to {}.",
        name, protocol, wanted);
  };
  if (!sasl) refuse_unused("sasl.username", "SASL_SSL");
  if (!protocol.ends_with("ssl")) {
    for (const char* name : {"ssl.ca.location", "ssl.ca.pem", "ssl.certificate.location",
                             "ssl.certificate.pem", "ssl.keystore.location"}) {
      refuse_unused(name, sasl ? "SASL_SSL" : "SSL");
    }
  }
  if (sasl && mechanism == "GSSAPI" && has("sasl.username")) {
    throw UsageError(
        "kafka.properties sets \"sasl.username\", but sasl.mechanism is GSSAPI (the default), "
        "which does not use it. Set sasl.mechanism to PLAIN, SCRAM-SHA-256 or SCRAM-SHA-512.");
  }
  if (sasl && mechanism == "OAUTHBEARER" && PropertyOf(conf, "sasl.oauthbearer.method") != "oidc" &&
      PropertyOf(conf, "enable.sasl.oauthbearer.unsecure.jwt") != "true") {
    throw UsageError(
        "kafka.properties asks for OAUTHBEARER, but gives no source of tokens. Set "
        "sasl.oauthbearer.method to oidc; docs/security.md says what that needs.");
  }
}

}  // namespace

void CheckProperties(const ClientOptions& options) {
  const Owned<rd_kafka_conf_destroy> conf(rd_kafka_conf_new());
  for (const auto& [name, value] : options.properties) {
    CheckNotReserved(name, value);
    Set(name, value, *conf);
  }
  CheckSecurity(*conf);
}

int64_t NumericProperty(const ClientOptions& options, const std::string& name, int64_t fallback) {
  const auto found = options.properties.find(name);
  int64_t value = 0;
  return found != options.properties.end() && absl::SimpleAtoi(found->second, &value) ? value
                                                                                      : fallback;
}

}  // namespace tiermix::kafka
