#include "job_flags.h"

#include "config/keys.h"
#include "engine/stored_tasks.h"
#include "log.h"

namespace tiermix {
namespace {

constexpr double kMaxThreads = 1024;

// "window.days=", or "kafka.properties." where the user names the rest.
std::vector<std::string> AssignmentStarts() {
  std::vector<std::string> keys = KeyNames();
  for (std::string& key : keys)
    key = key.ends_with('*') ? key.substr(0, key.size() - 1) : key + '=';
  return keys;
}

void SetUpLogFor(const JobOptions& job) {
  SetUpLog(job.log, /*limit_repeats=*/job.ingest.has_topic());
}

}  // namespace

std::vector<Option> JobFlags::Options(std::vector<Option> own) {
  const Purpose purpose = request_.purpose;
  const bool runs =
      purpose == Purpose::kRun || purpose == Purpose::kCheck || purpose == Purpose::kReplay;
  const bool reads = runs || purpose == Purpose::kSurvey;
  const auto offer = [&own](bool offered, const Option& option) {
    if (offered) own.push_back(option);
  };

  offer(true, {"-c,--config", "FILE", "TOML settings; see config/tiermix.toml", &request_.file});
  offer(reads, {"--trades", "SRC", "kafka:TOPIC, a file, a folder or -; may be repeated",
                &request_.trades});
  offer(reads, {"--sellers", "SRC", "The same, for the sellers' levels", &request_.sellers});
  offer(runs || purpose == Purpose::kExport, {.name = "--output",
                                              .value = "DST",
                                              .help = "kafka:TOPIC, a file, or - for stdout",
                                              .target = &request_.output,
                                              .required = purpose == Purpose::kReplay});
  offer(true, {"--state", "DIR", "The folder that holds the state", &request_.state});
  offer(true, {"--brokers", "LIST", "Kafka's host:port, with commas between", &request_.brokers});
  offer(reads, {"--as-of", "DATE", "End the window on this day, and leave out later records",
                &request_.as_of});
  offer(true, {.name = "--threads",
               .value = "N",
               .help = "Worker threads; one for each core if not given",
               .target = &request_.threads,
               .max = kMaxThreads});
  offer(reads,
        {"--until-end", "", "Stop after what the topics held at the start", &request_.until_end});
  offer(true, {.name = "--set",
               .value = "KEY=VALUE",
               .help = "Any key of docs/configuration.md; may be repeated",
               .target = &request_.sets,
               .suggestions = AssignmentStarts()});
  return own;
}

JobOptions JobFlags::Resolve() const {
  return LoadConfig(request_, [](const JobOptions& job) {
    SetUpLogFor(job);  // Opening the state may have something to say.
    return StoredShape(job.state.dir);
  });
}

JobOptions JobFlags::Resolve(const TableShape& base) const {
  return LoadConfig(request_, [&base](const JobOptions& job) {
    SetUpLogFor(job);
    return base;
  });
}

}  // namespace tiermix
