#include "config/config.h"

#include <algorithm>
#include <utility>

#include "base/errors.h"
#include "config/contradictions.h"
#include "config/keys.h"
#include "config/syntax.h"
#include "model/calendar.h"

namespace tiermix {
namespace {

namespace fs = std::filesystem;
using Kind = Destination::Kind;

constexpr const char* kDefaultStateDir = "tiermix-state";
constexpr const char* kDefaultTopic = "buyer-level-ratios";

bool IsTheJob(Purpose purpose) { return purpose == Purpose::kRun || purpose == Purpose::kCheck; }

std::vector<Setting> FileSettings(const ConfigRequest& request) {
  return request.file.empty() ? std::vector<Setting>() : ReadTomlFile(request.file);
}

// What is left of a job's file for a command that is not that job.
void DropLiveSettings(const ConfigRequest& request, std::vector<Setting>& settings) {
  const bool other_state = request.purpose == Purpose::kSurvey && !request.state.empty();
  const bool reads_sources =
      request.purpose == Purpose::kReplay || (request.purpose == Purpose::kSurvey && !other_state);
  std::erase_if(settings, [reads_sources](const Setting& setting) {
    return setting.key.starts_with("output.") ||
           (!reads_sources && (setting.key == "trades.source" || setting.key == "sellers.source"));
  });
}

std::vector<Setting> AllSettings(const ConfigRequest& request) {
  std::vector<Setting> settings = FileSettings(request);
  if (!IsTheJob(request.purpose)) DropLiveSettings(request, settings);

  const auto add_list = [&](const char* flag, const char* key, const auto& values) {
    if (!values.empty()) settings.push_back({key, values, true, flag});
  };
  const auto add = [&](const char* flag, const char* key, const std::string& value) {
    if (!value.empty()) settings.push_back({key, {value}, false, flag});
  };
  add_list("--trades", "trades.source", request.trades);
  add_list("--sellers", "sellers.source", request.sellers);
  add("--output", "output.target", request.output);
  add("--state", "state.dir", request.state);
  add("--brokers", "kafka.brokers", request.brokers);
  for (const std::string& assignment : request.sets) {
    // It may be the rest of a password, so it is not shown.
    if (&assignment != &request.sets.front() && assignment.find('=') == std::string::npos) {
      settings.back().Refuse(
          "is followed by a word that is not KEY=VALUE. Put quotes around a value with spaces.");
    }
    settings.push_back(ParseAssignment(assignment));
  }
  return settings;
}

fs::path StateDir(Purpose purpose, const JobOptions& job) {
  const IngestOptions& ingest = job.ingest;
  if (purpose == Purpose::kSurvey && !ingest.trades.sources.empty()) return {};
  if (!job.state.dir.empty()) return job.state.dir;
  if (!IsTheJob(purpose) && purpose != Purpose::kReplay) return kDefaultStateDir;
  const bool one_off = ingest.as_of || ingest.timeless_trades();
  return ingest.has_topic() && !one_off ? kDefaultStateDir : "";
}

fs::path SnapshotDirBeside(const fs::path& state_dir) {
  fs::path dir = state_dir.lexically_normal();
  if (!dir.has_filename()) dir = dir.parent_path();
  if (dir.filename() == "." || dir.filename() == "..") dir = fs::canonical(dir);
  return dir += "-snapshots";
}

TableShape Overlay(const Draft& draft, const TableShape& base) {
  TableShape shape{.levels = draft.levels.value_or(base.levels),
                   .window_days = draft.window_days.value_or(base.window_days),
                   .timezone = draft.timezone.value_or(base.timezone),
                   .amount_scale = draft.amount_scale.value_or(base.amount_scale)};
  static_cast<void>(Calendar(shape.timezone));
  return shape;
}

void ResolveOutput(Purpose purpose, const Draft& draft, JobOptions& job) {
  OutputOptions& output = job.output;
  const bool run = IsTheJob(purpose);
  if (run && job.ingest.has_topic()) output.target = {Kind::kTopic, kDefaultTopic};
  output.target = draft.target.value_or(output.target);
  const bool publishes = run && job.journaled();
  if (!publishes) job.tasks = 1;  // Only Kafka can tie tasks together.
  if (publishes) output.dead_letter = {Kind::kTopic, job.name + "-dead-letter"};
  output.dead_letter = draft.dead_letter.value_or(output.dead_letter);
  if (!publishes && output.dead_letter.kind == Kind::kTopic) {
    throw UsageError(
        "output.dead_letter is a topic, which is written only in the transactions of a run whose "
        "rows go to a topic and that keeps state. Send the dead letters to a file.");
  }
  output.max_flush = draft.max_flush.value_or(std::max(output.max_flush, output.flush));
}

// A second writer would leave the live topic with rows that its job knows nothing of.
void CheckNotLiveTopic(const ConfigRequest& request, const Destination& target) {
  if (target.kind != Kind::kTopic) return;
  const Destination live = ApplySettings(FileSettings(request))
                               .target.value_or(Destination{Kind::kTopic, kDefaultTopic});
  if (target == live) {
    throw UsageError("{} is the live job's output, which only `run` writes. Choose another topic.",
                     target.ToString());
  }
}

}  // namespace

Day ParseDate(std::string_view option, const std::string& text) {
  absl::CivilDay day;
  if (!absl::ParseCivilTime(text, &day) || day.year() < 1980 || day.year() > 9999) {
    throw UsageError("{} is {:?}. Give a date from 1980 on, such as 2026-03-01.", option, text);
  }
  return ToDay(day);
}

JobOptions LoadConfig(const ConfigRequest& request, const ShapeLookup& stored_shape) {
  const Draft draft = ApplySettings(AllSettings(request));
  JobOptions job = draft.job;
  job.threads = static_cast<size_t>(request.threads);
  job.ingest.until_end = request.until_end;
  if (!request.as_of.empty()) job.ingest.as_of = ParseDate("--as-of", request.as_of);
  job.clock =
      draft.clock.value_or(job.ingest.has_topic() ? WindowClock::kWall : WindowClock::kEvent);
  job.state.dir = StateDir(request.purpose, job);
  if (job.snapshot.dir.empty() && !job.state.dir.empty()) {
    job.snapshot.dir = SnapshotDirBeside(job.state.dir);
  }
  ResolveOutput(request.purpose, draft, job);
  if (!job.http.chosen && job.ingest.endless()) job.http.host = "127.0.0.1";

  CheckInputSettings(job);
  CheckOutputSettings(job);
  if (!IsTheJob(request.purpose)) CheckNotLiveTopic(request, job.output.target);

  const std::optional<TableShape> stored = stored_shape(job);
  job.shape = Overlay(draft, stored.value_or(TableShape{}));
  if (stored && !IsTheJob(request.purpose)) job.shape.share = stored->share;
  const bool has_state = stored || !draft.job.state.dir.empty();
  if (request.purpose == Purpose::kRun && job.ingest.trades.sources.empty() && !has_state) {
    throw UsageError(
        "There are no trades to count. Give --trades (a file, a folder, - or kafka:TOPIC), or "
        "--state with an earlier run's folder.");
  }
  return job;
}

}  // namespace tiermix
