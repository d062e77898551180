// Holds docs/configuration.md and config/tiermix.toml to the keys and their defaults.

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <fstream>
#include <regex>
#include <tuple>

#include "base/errors.h"
#include "config/config.h"
#include "config/keys.h"

namespace tiermix {
namespace {

using Texts = std::vector<std::string>;

struct Entry {
  std::string key;
  std::string fallback;
  std::string meaning;
};

Texts Spans(const std::string& text) {
  const std::regex span("`([^`]*)`");
  return {std::sregex_token_iterator(text.begin(), text.end(), span, 1), {}};
}

std::vector<Entry> ManualEntries() {
  std::ifstream manual(TIERMIX_SOURCE_DIR "/docs/configuration.md");
  const std::regex row(R"(\| (`[^|]*)\| ([^|]*) \|([^|]*)\|)");
  std::vector<Entry> entries;
  std::smatch cells;
  for (std::string line; std::getline(manual, line);) {
    if (!std::regex_match(line, cells, row)) continue;
    for (const std::string& key : Spans(cells[1])) entries.push_back({key, cells[2], cells[3]});
  }
  return entries;
}

std::string Describe(const StreamOptions& stream) {
  const FieldNames& fields = stream.fields;
  return fmt::to_string(
      std::tuple(stream.sources, fields.buyer.name, fields.seller.name, fields.time.name,
                 fields.count.name, fields.amount.name, fields.level.name,
                 stream.encoding.empty() ? "utf-8" : stream.encoding, stream.ignore_truncation));
}

// Every option that has a plain default, for a daemon.
std::string Describe(ConfigRequest request) {
  request.trades = {"kafka:trades"};
  request.sellers = {"sellers.csv"};
  const JobOptions job = LoadConfig(request, NoStoredShape);
  return fmt::to_string(std::tuple(
      job.name, job.tasks, job.kafka.brokers, Describe(job.ingest.trades),
      Describe(job.ingest.sellers), job.ingest.replace_sellers, job.shape.levels.labels(),
      job.shape.window_days, job.shape.timezone, job.shape.amount_scale, fmt::underlying(job.clock),
      Name(job.join.strategy), job.join.hot_buyers, job.join.salt, job.join.broadcast_sellers,
      job.output.target.ToString(), fmt::underlying(job.output.emit), job.output.flush.count(),
      job.output.max_flush.count(), job.output.files, job.state.dir.string(),
      job.state.memory_bytes, job.state.checkpoint_every.count(), job.snapshot.every.count(),
      job.snapshot.keep, job.http.host, job.http.port, fmt::underlying(job.log.format),
      fmt::underlying(job.log.level), job.stop_timeout.count()));
}

// Whether Describe would notice a wrong default for the key.
bool IsDescribed(const Entry& entry, const Texts& beside) {
  Texts values = Spans(entry.meaning);
  values.insert(values.end(), {"200", "2", "EST", "json", ""});
  return std::ranges::any_of(values, [&](const std::string& value) {
    Texts sets = beside;
    sets.push_back(entry.key + "=" + value);
    try {
      return Describe({.sets = sets}) != Describe({.sets = beside});
    } catch (const UsageError&) {
      return false;
    }
  });
}

TEST(ManualTest, ListsEachKeyOnce) {
  Texts listed;
  for (const Entry& entry : ManualEntries()) listed.push_back(entry.key);
  EXPECT_THAT(listed, ::testing::UnorderedElementsAreArray(KeyNames()));
}

TEST(ManualTest, SettingAKeyToItsStatedDefaultChangesNothing) {
  const std::regex plain(R"((\d+)|`([^`]+)`(?: for a daemon, else .*)?)");
  int checked = 0;
  for (const Entry& entry : ManualEntries()) {
    std::smatch value;
    if (!std::regex_match(entry.fallback, value, plain)) continue;
    // Only a table in files can be in several.
    const Texts beside = entry.key == "output.files" ? Texts{"output.target=rows"} : Texts{};
    Texts sets = beside;
    sets.push_back(entry.key + "=" + value.str(1) + value.str(2));
    EXPECT_EQ(Describe({.sets = sets}), Describe({.sets = beside})) << sets.back();
    EXPECT_TRUE(IsDescribed(entry, beside)) << "Add " << entry.key << " to Describe.";
    ++checked;
  }
  EXPECT_GT(checked, 35);
}

TEST(ManualTest, TheExampleStatesTheDefaults) {
  EXPECT_EQ(Describe({.file = TIERMIX_SOURCE_DIR "/config/tiermix.toml"}),
            Describe(ConfigRequest{}));
}

}  // namespace
}  // namespace tiermix
