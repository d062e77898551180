#include "engine/shared_settings.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <xxhash.h>

#include <algorithm>

namespace tiermix {
namespace {

using Settings = std::map<std::string, std::string>;

std::string List(const auto& items) { return fmt::to_string(fmt::join(items, ",")); }

// Of its topics.
void AddStream(const std::string& name, const StreamOptions& stream, Settings& settings) {
  std::vector<std::string> topics = stream.topics();
  std::ranges::sort(topics);
  settings.emplace(name + ".source", List(topics));
  if (topics.empty()) return;
  settings.insert({
      {name + ".format", std::string(Name(stream.format.value_or(InputFormat::kJson)))},
      {name + ".fields.seller", stream.fields.seller.name},
      {name + ".fields.time", stream.fields.time.name},
      {name + ".columns", List(stream.columns)},
      {name + ".time_format", stream.time_format},
      {name + ".decimal_mark", stream.decimal_mark},
      {name + ".encoding", stream.encoding},
      {name + ".table", List(stream.tables)},
      {name + ".decimal_scale", stream.decimal_scale ? std::to_string(*stream.decimal_scale) : ""},
      {name + ".epoch", !stream.epoch                 ? ""
                        : stream.epoch == Epoch::kUtc ? "utc"
                                                      : "local"},
      {name + ".message", stream.message},
  });
}

}  // namespace

Settings SharedSettings(const JobOptions& options) {
  const IngestOptions& ingest = options.ingest;
  const FieldNames& fields = ingest.trades.fields;
  Settings settings = {
      {"the command", "run"},
      {"cluster.tasks", std::to_string(options.tasks)},
      {"sellers.levels", List(options.shape.levels.labels())},
      {"sellers.fields.level", ingest.sellers.fields.level.name},
      {"window.days", std::to_string(options.shape.window_days)},
      {"window.timezone", options.shape.timezone},
      {"window.clock", options.clock == WindowClock::kWall ? "wall" : "event"},
      {"trades.amount_scale", std::to_string(options.shape.amount_scale)},
      {"trades.fields.buyer", fields.buyer.name},
      {"trades.fields.count", fields.count.name},
      {"trades.fields.amount", fields.amount.name},
      {"trades.fields.id", List(fields.id)},
      {"trades.where", ingest.trades.where.empty() ? "" : fmt::format("{}", ingest.trades.where)},
      {"trades.from", ingest.from},
      {"trades.until", ingest.until},
      {"output.target", options.output.target.ToString()},
      {"output.format", std::string(Name(options.output.ResolvedFormat()))},
  };
  // Any of the processes may come to read the files, and none could end while another reads on.
  if (options.tasks > 1) {
    settings.insert({{"trades.source", List(ingest.trades.sources)},
                     {"sellers.source", List(ingest.sellers.sources)},
                     {"sellers.mode", ingest.replace_sellers ? "replace" : "upsert"},
                     {"--until-end", ingest.endless() ? "off" : "on"}});
  }
  AddStream("trades", ingest.trades, settings);
  AddStream("sellers", ingest.sellers, settings);

  constexpr size_t kMostBytes = 120;
  for (auto& [key, value] : settings) {
    if (value.size() <= kMostBytes) continue;
    value = fmt::format("{}... ({:016x})", value.substr(0, kMostBytes),
                        XXH3_64bits(value.data(), value.size()));
  }
  return settings;
}

}  // namespace tiermix
