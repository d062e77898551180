#include "admin/verdict.h"

#include <fmt/core.h>

#include <algorithm>

namespace tiermix::admin {
namespace {

using namespace std::chrono_literals;
using Phase = RunStatus::Phase;

// The broker is asked for the topics' ends every second, and the engine reports more often still.
constexpr Duration kLongSilence = 5s;

int64_t WholeSeconds(Duration duration) { return duration / 1s; }

std::string DescribeLag(const RunStatus& status, const Interval& recent) {
  const PartitionStatus& worst =
      *std::ranges::max_element(status.partitions, {}, &PartitionStatus::lag);
  const std::string lag =
      fmt::format("{} records are not yet in the rows, {} of them in kafka:{}[{}].", status.lag(),
                  worst.lag(), worst.topic, worst.partition);
  const bool reading = status.phase != Phase::kCaughtUp || status.committing_since ||
                       recent.trades + recent.seller_records + recent.rejected > 0;
  if (reading) return "Catching up: " + lag;
  return fmt::format(
      "Input has stalled: {} A producer may have a transaction open there. The log says if it is "
      "waiting for a broker or the schema registry.",
      lag);
}

// Empty if the rows are fresh.
std::string WhyStale(const RunStatus& status, const Interval& recent, const JobOptions& options,
                     Duration now) {
  if (!options.streaming()) {
    return std::string(kNotStreaming);
  }
  if (status.phase == Phase::kAuditing) {
    return "Comparing the output topic with the table, and rewriting what differs. Input waits.";
  }
  if (now - status.reported_at > kLongSilence) {
    return fmt::format(
        "The engine has been held up for {} s, {}.", WholeSeconds(now - status.reported_at),
        status.committing_since ? "waiting for a commit" : "by the broker or the disk");
  }
  for (const TopicEnds& topic : status.input.topics) {
    if (options.ingest.until_end || status.reported_at - topic.asked_at <= kLongSilence) continue;
    return fmt::format("No broker has answered about kafka:{} for {} s. Check the cluster at {}.",
                       topic.topic, WholeSeconds(now - topic.asked_at), options.kafka.brokers);
  }
  if (status.fresh_as_of && now - *status.fresh_as_of <= kLongSilence + options.output.flush) {
    return "";
  }
  if (status.committing_since && now - *status.committing_since > kLongSilence) {
    return fmt::format("A commit to {} has been under way for {} s.",
                       options.output.target.ToString(),
                       WholeSeconds(now - *status.committing_since));
  }
  return status.partitions.empty() ? "Reading the input files." : DescribeLag(status, recent);
}

}  // namespace

std::string WhyNotReady(const RunStatus& status) {
  switch (status.phase) {
    case Phase::kStarting:
      return "Starting: opening the state, and looking for the sources.";
    case Phase::kConnecting:
      return status.trouble.empty() ? "Connecting to Kafka, to take the job's task."
                                    : "Connecting to Kafka again. " + status.trouble;
    case Phase::kStandby:
      if (status.places.size() != 1)
        return "Other processes hold the job's tasks. This one takes over from any that stops.";
      return fmt::format(
          "Another process holds the job's task, on {}. This one takes over when that one stops.",
          status.places.front().Describe());
    case Phase::kRecovering:
      return "Recovering: bringing the state up to the job's journal.";
    case Phase::kLoadingSellers:
      return fmt::format("Loading the sellers, which come before any trade: {} records so far.",
                         status.input.seller_records);
    case Phase::kStopping:
    case Phase::kWritingRows:
      return "Stopping.";
    default:
      return "";
  }
}

Verdict Judge(const RunStatus& status, const Interval& recent, const JobOptions& options,
              Duration now) {
  Verdict verdict{.reason = WhyNotReady(status)};
  if (status.fresh_as_of) verdict.freshness = now - *status.fresh_as_of;
  verdict.ready = verdict.reason.empty();
  if (!verdict.ready) return verdict;
  verdict.reason = WhyStale(status, recent, options, now);
  verdict.fresh = verdict.reason.empty();
  if (!verdict.fresh) return verdict;
  verdict.reason = status.task.trades_to_sweep == 0
                       ? "Trades and level changes are published as they arrive."
                       : "New trades are published as they arrive, while a sweep moves older ones.";
  return verdict;
}

}  // namespace tiermix::admin
