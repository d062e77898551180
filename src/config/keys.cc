#include "config/keys.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <functional>
#include <string_view>
#include <utility>

#include "base/errors.h"
#include "config/http_keys.h"
#include "config/nearest.h"
#include "model/sums.h"

namespace tiermix {
namespace {

constexpr std::string_view kPropertyPrefix = "kafka.properties.";
constexpr std::string_view kFilterPrefix = "trades.where.";
constexpr size_t kMinMemoryBytes = size_t{256} << 20;
constexpr size_t kMaxNameBytes = 200;  // A topic's name may have 249, and ours add a suffix.
constexpr int64_t kBillion = 1'000'000'000;
constexpr int64_t kMaxFlushMs = 600'000;
constexpr int64_t kYearSeconds = int64_t{366} * 24 * 3600;

using Store = std::function<void(const Setting&)>;
using Names = std::vector<std::string_view>;

struct Key {
  std::string name;
  Store store;

  bool Matches(std::string_view key) const {
    if (!name.ends_with('*')) return key == name;
    return key.size() >= name.size() && key.starts_with(name.substr(0, name.size() - 1));
  }
};

// What a field holds once it is set.
template <typename T>
T Held(const T&);
template <typename T>
T Held(const std::optional<T>&);

Store Text(auto& field) {
  return [&field](const Setting& setting) { field = setting.Text(); };
}

Store Words(std::vector<std::string>& field) {
  return [&field](const Setting& setting) { field = setting.Words(); };
}

Store Integer(auto& field, int64_t min, int64_t max) {
  return [&field, min, max](const Setting& setting) {
    field = static_cast<decltype(Held(field))>(setting.Integer(min, max));
  };
}

// `names` are in the order of the field's values.
Store Choice(auto& field, const Names& names) {
  return [&field, names](const Setting& setting) {
    field = static_cast<decltype(Held(field))>(setting.Choice(names));
  };
}

Store Field(FieldName& field) {
  return [&field](const Setting& setting) { field = {setting.Text(), !setting.Text().empty()}; };
}

Store NeededField(FieldName& field) {
  return [store = Field(field)](const Setting& setting) {
    if (setting.Text().empty()) setting.Refuse("is empty. Name the field: every record needs it.");
    store(setting);
  };
}

// Not cut at commas, which a file's name may have.
Store Sources(std::vector<std::string>& field) {
  return [&field](const Setting& setting) {
    if (std::ranges::count(setting.items, "") > 0) {
      setting.Refuse("is empty. Give kafka:TOPIC, a file, a folder or -, or [] for no source.");
    }
    field = setting.items;
  };
}

Store Target(std::optional<Destination>& field) {
  return [&field](const Setting& setting) {
    if (setting.Text().empty()) setting.Refuse("is empty. Give kafka:TOPIC, a file or -.");
    field = Destination::Parse(setting.Text());
  };
}

Store Format(std::optional<InputFormat>& field) {
  return Choice(field, {kInputFormatNames.begin(), kInputFormatNames.end()});
}

Store Filter(std::map<std::string, std::vector<std::string>>& field) {
  return [&field](const Setting& setting) {
    std::vector<std::string> values = setting.Words();
    if (values.empty())
      setting.Refuse("is empty, so no trade would count. List the values that do.");
    field[setting.key.substr(kFilterPrefix.size())] = std::move(values);
  };
}

Store Name(std::string& field) {
  return [&field](const Setting& setting) {
    field = setting.Text();
    const auto legal = [](char c) {
      return absl::ascii_isalnum(c) || c == '.' || c == '_' || c == '-';
    };
    if (field.empty() || field.size() > kMaxNameBytes || !std::ranges::all_of(field, legal)) {
      setting.Refuse(fmt::format("is {:?}, but it names topics. Use 1 to {} of a-z A-Z 0-9 . _ -",
                                 field, kMaxNameBytes));
    }
  };
}

Store Brokers(std::string& field) {
  return [&field](const Setting& setting) {
    field = absl::StrJoin(setting.Words(), ",");
    if (field.empty()) setting.Refuse("is empty. List one or more, such as localhost:9092.");
    // Addresses are logged.
    if (field.find('@') != std::string::npos) {
      setting.Refuse(
          "has an @. Give host:port, and put the user and password in kafka.properties.");
    }
  };
}

Store LevelList(std::optional<Levels>& field) {
  return [&field](const Setting& setting) { field = Levels(setting.Words()); };
}

Store Memory(size_t& field) {
  return [&field](const Setting& setting) {
    field = setting.Bytes();
    if (field < kMinMemoryBytes) {
      setting.Refuse(fmt::format("is {:?}, too little for the whole process. Give at least {}MiB.",
                                 setting.Text(), kMinMemoryBytes >> 20));
    }
  };
}

Store Listen(HttpOptions& http) {
  return [&http](const Setting& setting) { ReadListen(setting, http); };
}

Store Token(std::string& field) {
  return [&field](const Setting& setting) { field = ReadToken(setting); };
}

// A secret that was read from a file may end with a newline.
Store Expanded(std::string& field) {
  return [&field](const Setting& setting) {
    field = setting.Expanded();
    field.erase(field.find_last_not_of("\r\n") + 1);
  };
}

Store Property(std::map<std::string, std::string>& field) {
  return [&field](const Setting& setting) {
    Expanded(field[setting.key.substr(kPropertyPrefix.size())])(setting);
  };
}

Store Addresses(std::vector<std::string>& field) {
  return [&field](const Setting& setting) {
    Setting joined{setting.key, {absl::StrJoin(setting.items, ",")}, false, setting.origin};
    joined.items = {joined.Expanded()};
    field = joined.Words();
  };
}

void AddStreamKeys(const std::string& name, StreamOptions& stream, std::vector<Key>& keys) {
  keys.insert(keys.end(),
              {
                  {name + ".source", Sources(stream.sources)},
                  {name + ".format", Format(stream.format)},
                  {name + ".fields.seller", NeededField(stream.fields.seller)},
                  {name + ".fields.time", Field(stream.fields.time)},
                  {name + ".columns", Words(stream.columns)},
                  {name + ".time_format", Text(stream.time_format)},
                  {name + ".decimal_mark", Text(stream.decimal_mark)},
                  {name + ".encoding", Text(stream.encoding)},
                  {name + ".table", Words(stream.tables)},
                  {name + ".decimal_scale", Integer(stream.decimal_scale, 0, 38)},
                  {name + ".epoch", Choice(stream.epoch, {"utc", "local"})},
                  {name + ".on_truncate", Choice(stream.ignore_truncation, {"stop", "ignore"})},
              });
  keys.push_back({name + ".schema", Text(stream.schema)});
  keys.push_back({name + ".message", Text(stream.message)});
}

// The keys store into `draft`.
std::vector<Key> KeysOf(Draft& draft) {
  JobOptions& job = draft.job;
  IngestOptions& ingest = job.ingest;
  std::vector<Key> keys = {
      {"name", Name(job.name)},
      {"kafka.brokers", Brokers(job.kafka.brokers)},
      {"kafka.properties.*", Property(job.kafka.properties)},
      {"trades.from", Text(ingest.from)},
      {"trades.until", Text(ingest.until)},
      {"trades.fields.buyer", NeededField(ingest.trades.fields.buyer)},
      {"trades.fields.count", Field(ingest.trades.fields.count)},
      {"trades.fields.amount", Field(ingest.trades.fields.amount)},
      {"trades.fields.id", Words(ingest.trades.fields.id)},
      {"trades.where.*", Filter(ingest.trades.where)},
      {"trades.amount_scale", Integer(draft.amount_scale, 0, kMaxAmountScale)},
      {"sellers.mode", Choice(ingest.replace_sellers, {"upsert", "replace"})},
      {"sellers.fields.level", NeededField(ingest.sellers.fields.level)},
      {"sellers.levels", LevelList(draft.levels)},
      {"window.days", Integer(draft.window_days, 1, TableShape::kMaxWindowDays)},
      {"window.timezone", Text(draft.timezone)},
      {"window.clock", Choice(draft.clock, {"wall", "event"})},
      {"join.strategy", Choice(job.join.strategy, {kStrategyNames.begin(), kStrategyNames.end()})},
      {"join.hot_buyers", Integer(job.join.hot_buyers, 1, kBillion * kBillion)},
      {"join.salt", Integer(job.join.salt, 1, 65'536)},
      {"join.hot_sellers", Words(job.join.hot_sellers)},
      {"join.broadcast_sellers", Integer(job.join.broadcast_sellers, 0, kBillion * kBillion)},
      {"output.target", Target(draft.target)},
      {"output.format",
       Choice(job.output.format, {kRowFormatNames.begin(), kRowFormatNames.end()})},
      {"output.emit", Choice(job.output.emit, {"table", "changes"})},
      {"output.files", Integer(job.output.files, 1, OutputOptions::kMaxFiles)},
      {"output.flush_ms", Integer(job.output.flush, 1, kMaxFlushMs)},
      {"output.max_flush_ms", Integer(draft.max_flush, 1, kMaxFlushMs)},
      {"output.dead_letter", Target(draft.dead_letter)},
      {"state.dir", Text(job.state.dir)},
      {"state.memory", Memory(job.state.memory_bytes)},
      {"state.checkpoint_s", Integer(job.state.checkpoint_every, 1, 24 * 3600)},
      {"snapshot.dir", Text(job.snapshot.dir)},
      {"snapshot.every_s", Integer(job.snapshot.every, 0, kYearSeconds)},
      {"snapshot.keep", Integer(job.snapshot.keep, 1, 100'000)},
      {"schema_registry.url", Addresses(ingest.registry.urls)},
      {"schema_registry.user", Expanded(ingest.registry.user)},
      {"schema_registry.password", Expanded(ingest.registry.password)},
      {"schema_registry.token", Expanded(ingest.registry.token)},
      {"schema_registry.ca_file", Expanded(ingest.registry.ca_file)},
      {"schema_registry.cert_file", Expanded(ingest.registry.cert_file)},
      {"schema_registry.key_file", Expanded(ingest.registry.key_file)},
      {"schema_registry.key_password", Expanded(ingest.registry.key_password)},
      {"log.format", Choice(job.log.format, {"text", "json"})},
      {"log.level", Choice(job.log.level, {"debug", "info", "warning", "error"})},
      {"stop.timeout_s", Integer(job.stop_timeout, 1, 3600)},
      {"cluster.tasks", Integer(job.tasks, 1, Share::kMaxTasks)},
      {"http.listen", Listen(job.http)},
      {"http.token", Token(job.http.token)},
  };
  AddStreamKeys("trades", ingest.trades, keys);
  AddStreamKeys("sellers", ingest.sellers, keys);
  return keys;
}

}  // namespace

Draft ApplySettings(const std::vector<Setting>& settings) {
  Draft draft;
  const std::vector<Key> keys = KeysOf(draft);
  for (const Setting& setting : settings) {
    const auto key =
        std::ranges::find_if(keys, [&](const Key& k) { return k.Matches(setting.key); });
    if (key == keys.end()) {
      setting.Refuse(fmt::format("is not a key. Did you mean {}? docs/configuration.md lists them.",
                                 NearestKey(setting.key, KeyNames())));
    }
    key->store(setting);
  }
  return draft;
}

std::vector<std::string> KeyNames() {
  Draft unused;
  std::vector<std::string> names;
  for (Key& key : KeysOf(unused)) names.push_back(std::move(key.name));
  return names;
}

}  // namespace tiermix
