#include "demo_job.h"

#include <utility>

#include "base/errors.h"
#include "config/config.h"
#include "sink/topics.h"

namespace tiermix {

DemoJob::DemoJob(std::vector<std::string> sets) {
  // With so few sellers, `auto` would broadcast them all, and leave nothing to split.
  sets.insert(sets.end(), {"join.strategy=split", fmt::format("join.hot_buyers={}", kHotBuyers)});
  options_ = LoadConfig({.trades = {fmt::format("kafka:{}", kTrades)},
                         .sellers = {fmt::format("kafka:{}", kSellers)},
                         .state = folder_.path() / "state",
                         .sets = std::move(sets)},
                        NoStoredShape);
  options_.kafka = cluster_.client_options();

  cluster_.CreateTopic(kTrades, kPartitions);
  cluster_.CreateTopic(kSellers, 1);
  cluster_.CreateTopic(options_.output.target.name, kPartitions);
  cluster_.CreateTopic(options_.output.dead_letter.name, 1);
  cluster_.CreateTopic(JournalTopic(options_.name), 1);

  const EventEncoder encoder{RowFormat::kJson, IdStyle::kInteger};
  trades_ = WriteEventsToTopic(options_.kafka, kTrades, encoder);
  sellers_ = WriteEventsToTopic(options_.kafka, kSellers, encoder);
}

void DemoJob::Start(RunHooks hooks) {
  hooks.stop = stop_.get_token();
  hooks.on_status = [this, also = std::move(hooks.on_status)](const RunStatus& status) {
    if (also) also(status);
    const std::scoped_lock lock(mutex_);
    status_ = status;
  };
  daemon_ = std::async(std::launch::async, RunJob, std::cref(options_), std::move(hooks));
}

RunStatus DemoJob::Stop() {
  stop_.request_stop();
  return daemon_.get();
}

void DemoJob::CheckRunning() {
  if (daemon_.wait_for(Duration(0)) != std::future_status::ready) return;
  daemon_.get();
  throw Failure("The daemon ended before the demo did.");
}

RunStatus DemoJob::status() const {
  const std::scoped_lock lock(mutex_);
  return status_;
}

}  // namespace tiermix
