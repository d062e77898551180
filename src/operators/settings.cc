#include "operators/settings.h"

#include "base/errors.h"

namespace tiermix {

proto::Settings ToSettings(const TableShape& shape) {
  proto::Settings settings;
  for (const std::string& label : shape.levels.labels()) settings.add_levels(label);
  settings.set_window_days(static_cast<uint32_t>(shape.window_days));
  settings.set_timezone(shape.timezone);
  settings.set_amount_scale(static_cast<uint32_t>(shape.amount_scale));
  if (!shape.share.whole()) {
    settings.set_task(shape.share.task);
    settings.set_tasks(shape.share.tasks);
  }
  return settings;
}

TableShape ToShape(const proto::Settings& settings) {
  return {.levels = Levels({settings.levels().begin(), settings.levels().end()}),
          .window_days = static_cast<int>(settings.window_days()),
          .timezone = settings.timezone(),
          .amount_scale = static_cast<int>(settings.amount_scale()),
          .share = {settings.task(), std::max(settings.tasks(), 1U)}};
}

void CheckCanBecome(const proto::Settings& stored, const TableShape& wanted) {
  const auto refuse = [](const char* key, const auto& now, const auto& then, const char* why) {
    throw UsageError(
        "{0} is {1}, but the stored trades were kept with {2}, and {3}. Set {0} to {2}, or read "
        "the trades again into a new --state (and, on Kafka, under a new name).",
        key, now, then, why);
  };
  const TableShape held = ToShape(stored);
  if (wanted.share != held.share) {
    throw UsageError(
        "The stored trades are those of task {} of {}, not of task {} of {}. Give --state the "
        "folder that the job's `run` was given.",
        held.share.task, held.share.tasks, wanted.share.task, wanted.share.tasks);
  }
  if (wanted.timezone != held.timezone) {
    refuse("window.timezone", wanted.timezone, held.timezone, "only their days are stored");
  }
  if (wanted.amount_scale != held.amount_scale) {
    refuse("trades.amount_scale", wanted.amount_scale, held.amount_scale,
           "their amounts are already rounded");
  }
  if (wanted.window_days > held.window_days) {
    refuse("window.days", wanted.window_days, held.window_days, "older ones are gone");
  }
}

}  // namespace tiermix
