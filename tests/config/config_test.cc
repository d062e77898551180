#include "config/config.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <fstream>

#include "base/errors.h"
#include "base/temp_folder.h"

namespace tiermix {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::Pair;
using Sets = std::vector<std::string>;

JobOptions Load(const ConfigRequest& request, const std::optional<TableShape>& stored = {}) {
  return LoadConfig(request, [&](const JobOptions&) { return stored; });
}

JobOptions LoadFileRun(const Sets& sets) { return Load({.trades = {"t.csv"}, .sets = sets}); }

std::string Refusal(const ConfigRequest& request) {
  try {
    Load(request);
  } catch (const UsageError& error) {
    return error.what();
  }
  return "(accepted)";
}

class ConfigTest : public ::testing::Test {
 protected:
  std::string Path(const std::string& name) const { return folder_.path() / name; }

  std::string File(const std::string& text) const {
    std::ofstream(Path("job.toml")) << text;
    return Path("job.toml");
  }

 private:
  TempFolder folder_;
};

TEST_F(ConfigTest, DefaultsFollowTheSourcesAndTheTarget) {
  const struct {
    ConfigRequest request;
    WindowClock clock;
    std::string target;
    std::string dead_letter;
    std::string state;
    std::string snapshots;
  } cases[] = {
      {{.trades = {"t.csv"}}, WindowClock::kEvent, "-", "tiermix-rejected.jsonl", "", ""},
      {{.trades = {"t.csv"}, .output = "kafka:rows", .state = "a/st/", .sets = {"name=eu"}},
       WindowClock::kEvent,
       "kafka:rows",
       "kafka:eu-dead-letter",
       "a/st/",
       "a/st-snapshots"},
      {{.trades = {"t.csv"}, .sellers = {"kafka:s"}},
       WindowClock::kWall,
       "kafka:buyer-level-ratios",
       "kafka:tiermix-dead-letter",
       "tiermix-state",
       "tiermix-state-snapshots"},
      {{.trades = {"kafka:t"},
        .output = "rows.csv",
        .sets = {"window.clock=event", "snapshot.dir=b"}},
       WindowClock::kEvent,
       "rows.csv",
       "tiermix-rejected.jsonl",
       "tiermix-state",
       "b"},
      {{.trades = {"kafka:t"}, .output = "-", .as_of = "2026-03-01", .until_end = true},
       WindowClock::kWall,
       "-",
       "tiermix-rejected.jsonl",
       "",
       ""},
      {{.purpose = Purpose::kState},
       WindowClock::kEvent,
       "-",
       "tiermix-rejected.jsonl",
       "tiermix-state",
       "tiermix-state-snapshots"},
  };
  for (const auto& want : cases) {
    SCOPED_TRACE(&want - cases);
    const JobOptions job = Load(want.request);
    EXPECT_EQ(job.clock, want.clock);
    EXPECT_EQ(job.output.target.ToString(), want.target);
    EXPECT_EQ(job.output.dead_letter.ToString(), want.dead_letter);
    EXPECT_EQ(job.state.dir, want.state);
    EXPECT_EQ(job.snapshot.dir, want.snapshots);
  }
}

TEST_F(ConfigTest, SetLiesOverFlagsAndFlagsOverTheFile) {
  const JobOptions job = Load({.file = File(R"(
      kafka.brokers = ["a:1", "b:2"]
      window.days = 7
      state.dir = "from-file"
      [trades]
      source = ["one.csv", "two.csv"]
      until = 2026-02-01
      [sellers]
      source = "file.csv"
      levels = [1, 2.5, "top"]
      )"),
                               .sellers = {"flag,1.csv"},
                               .state = "from-flag",
                               .sets = {"state.dir=from-set", "window.days=8", "window.days=9"}});
  EXPECT_EQ(job.kafka.brokers, "a:1,b:2");
  EXPECT_THAT(job.ingest.trades.sources, ElementsAre("one.csv", "two.csv"));
  EXPECT_EQ(job.ingest.until, "2026-02-01");
  EXPECT_THAT(job.ingest.sellers.sources, ElementsAre("flag,1.csv"));
  EXPECT_THAT(job.shape.levels.labels(), ElementsAre("1", "2.5", "top"));
  EXPECT_EQ(job.state.dir, "from-set");
  EXPECT_EQ(job.shape.window_days, 9);
}

TEST_F(ConfigTest, SetReadsValuesAsAShellLeavesThem) {
  for (const char* list : {R"(["007","b"])", "['007', 'b']", "[007,b]", "007, b"}) {
    EXPECT_THAT(LoadFileRun({std::string("join.hot_sellers=") + list}).join.hot_sellers,
                ElementsAre("007", "b"));
  }
  const JobOptions job =
      LoadFileRun({"name=007", "trades.time_format=%d/%m=%Y", "trades.decimal_mark=,",
                   "trades.fields.amount=\"paid\"", "sellers.fields.time=", "join.hot_buyers=1_000",
                   "join.strategy=salt-hot", "sellers.format=TSV", "kafka.brokers=[::1]:9092",
                   "output.flush_ms=9000", "http.listen=", "cluster.tasks=1"});
  EXPECT_EQ(job.name, "007");
  EXPECT_EQ(job.ingest.trades.time_format, "%d/%m=%Y");
  EXPECT_EQ(job.ingest.trades.decimal_mark, ",");
  EXPECT_EQ(job.ingest.trades.fields.amount.name, "paid");
  EXPECT_TRUE(job.ingest.trades.fields.amount.named);
  EXPECT_FALSE(job.ingest.trades.fields.count.named);
  EXPECT_EQ(job.ingest.sellers.fields.time.name, "");
  EXPECT_EQ(job.join.hot_buyers, 1000);
  EXPECT_EQ(job.join.strategy, Strategy::kSaltHot);
  EXPECT_EQ(job.ingest.sellers.format, InputFormat::kTsv);
  EXPECT_EQ(job.kafka.brokers, "[::1]:9092");
  EXPECT_EQ(job.output.max_flush.count(), 9000);
}

TEST_F(ConfigTest, SizesTakeUnits) {
  const std::pair<std::string, size_t> sizes[] = {{"512MiB", 512U << 20},
                                                  {"1.5 GiB", 1536U << 20},
                                                  {"1g", 1U << 30},
                                                  {"300MB", 300'000'000},
                                                  {"268435456", 256U << 20}};
  for (const auto& [text, bytes] : sizes) {
    EXPECT_EQ(LoadFileRun({"state.memory=" + text}).state.memory_bytes, bytes) << text;
  }
}

TEST_F(ConfigTest, StoredShapeStandsInForTheDefaults) {
  const TableShape stored{Levels({"low", "high"}), 30, "Asia/Tokyo", 2};
  const TableShape shape = Load({.state = "st", .sets = {"window.days=7"}}, stored).shape;
  EXPECT_THAT(shape.levels.labels(), ElementsAre("low", "high"));
  EXPECT_EQ(shape.window_days, 7);
  EXPECT_EQ(shape.timezone, "Asia/Tokyo");
  EXPECT_EQ(shape.amount_scale, 2);
}

TEST_F(ConfigTest, PropertiesReadTheEnvironment) {
  setenv("TIERMIX_TEST_WORD", "${hunter2}", 1);
  const std::string file = File(R"(
      [kafka.properties]
      "sasl.password" = "<${TIERMIX_TEST_WORD}>$"
      linger.ms = 20
      check.crcs = true)");
  EXPECT_THAT(Load({.file = file, .trades = {"kafka:t"}}).kafka.properties,
              ElementsAre(Pair("check.crcs", "true"), Pair("linger.ms", "20"),
                          Pair("sasl.password", "<${hunter2}>$")));
}

TEST_F(ConfigTest, RefusalsNeverShowASecret) {
  for (const char* set : {"kafka.properties.sasl.password=hunter2${", "kafka.sasl.password=hunter2",
                          "kafka.properties.sasl.password hunter2",
                          R"(kafka.properties.sasl.password="a"hunter2")"}) {
    EXPECT_THAT(Refusal({.trades = {"t.csv"}, .sets = {set}}),
                AllOf(HasSubstr("sasl.password"), Not(HasSubstr("hunter"))));
  }
  for (const char* secret : {"trusty", "99999999999999999999", "'a'trusty"}) {
    EXPECT_THAT(Refusal({.file = File(std::string("\npassword = ") + secret)}),
                AllOf(HasSubstr("job.toml:2:"), Not(HasSubstr("trus")), Not(HasSubstr("9999"))));
  }
}

TEST_F(ConfigTest, BadSettingsSayWhatToDo) {
  const std::pair<Sets, std::string> cases[] = {
      {{"window.day=1"}, "Did you mean window.days?"},
      {{"timezone=UTC"}, "Did you mean window.timezone?"},
      {{"trades.buyer=x"}, "Did you mean trades.fields.buyer?"},
      {{"join.hotbuyers=1"}, "Did you mean join.hot_buyers?"},
      {{"kafka.sasl.username=x"}, "Did you mean kafka.properties.*?"},
      {{"\033[2J=1"}, "\\x1b[2J is not a key"},
      {{"window.days"}, "KEY=VALUE"},
      {{"window.days=0"}, "from 1 to 3660"},
      {{"window.days=1.5"}, "whole number"},
      {{"window.days=[1]"}, "is a list"},
      {{"window.timezone=Mars/Olympus"}, "IANA"},
      {{"window.clock=sundial"}, "wall, event"},
      {{"name=a b"}, "names topics"},
      {{"sellers.levels=[]"}, "1 to 255"},
      {{"sellers.levels=[[\"a\"]]"}, "plain values"},
      {{"trades.fields.buyer="}, "every record needs it"},
      {{"state.memory=255MiB"}, "at least 256MiB"},
      {{"state.memory=lots"}, "such as 512MiB"},
      {{"kafka.properties.x=${TIERMIX_TEST_UNSET}"}, "TIERMIX_TEST_UNSET, which is not set"},
      {{"trades.where.status=[]"}, "no trade would count"},
      {{"sellers.epoch=china"}, "utc"},
      {{"cluster.tasks=65"}, "1 to 64"},
      {{"http.listen=localhost"}, "such as 127.0.0.1:9480"},
      {{"http.listen=127.0.0.1:65536"}, "such as 127.0.0.1:9480"},
      {{"http.token=short"}, "at least 16"},
      {{"trades.fields.time="}, "trades.fields.count"},
      {{"trades.fields.time=", "trades.fields.count=n", "state.dir=st"}, "one-off"},
      {{"trades.fields.time=", "trades.fields.count=n", "trades.from=2026-01-01"}, "cut by time"},
      {{"sellers.mode=replace"}, "whole seller table"},
      {{"sellers.mode=replace", "sellers.source=kafka:s"}, "whole seller table"},
      {{"output.files=2"}, "folder"},
      {{"output.files=2", "output.target=kafka:rows"}, "folder"},
      {{"output.flush_ms=200", "output.max_flush_ms=100"}, "Raise"},
      {{"output.dead_letter=kafka:bad"}, "to a file"},
      {{"output.dead_letter=-"}, "its own place"},
      {{"output.dead_letter=t.csv"}, "also read"},
      {{"output.target=./x/../t.csv"}, "also read"},
      {{"trades.source=in", "output.target=in/rows.csv"}, "also read"},
      {{"trades.source=kafka:t", "output.target=kafka:t"}, "also read"},
      {{"output.target=kafka:tiermix-journal"}, "journal"},
      {{"output.target=out", "output.files=2", "state.dir=out/st"}, "replace the state"},
      {{"trades.source=[]"}, "no trades"},
  };
  for (const auto& [sets, message] : cases) {
    EXPECT_THAT(Refusal({.trades = {"t.csv"}, .sets = sets}), HasSubstr(message)) << sets.front();
  }
}

TEST_F(ConfigTest, AnOutputMayHideInASourceFolder) {
  EXPECT_EQ(Refusal({.trades = {"in"}, .output = "in/_rows.csv"}), "(accepted)");
  EXPECT_EQ(Refusal({.trades = {"in"}, .output = "in2/rows.csv"}), "(accepted)");
}

TEST_F(ConfigTest, AsOfIsForOneOffRuns) {
  EXPECT_EQ(ToString(Load({.trades = {"t"}, .as_of = "2026-03-01"}).ingest.as_of.value_or(Day{})),
            "2026-03-01");
  EXPECT_THAT(Refusal({.trades = {"t"}, .as_of = "2026-02-30"}), HasSubstr("Give a date"));
  EXPECT_THAT(Refusal({.trades = {"t"}, .state = "st", .as_of = "2026-03-01"}),
              HasSubstr("--state"));
  EXPECT_THAT(Refusal({.trades = {"kafka:t"}, .as_of = "2026-03-01"}), HasSubstr("daemon"));
}

TEST_F(ConfigTest, BadFilesAreNamed) {
  EXPECT_THAT(Refusal({.file = Path("none.toml")}), HasSubstr("none.toml\": No such file"));
  EXPECT_THAT(Refusal({.file = Path("")}), HasSubstr("Is a directory"));
  EXPECT_THAT(Refusal({.file = File("[window]\n\ndays = -1")}),
              HasSubstr("job.toml:3: window.days"));
}

TEST_F(ConfigTest, OtherCommandsLeaveTheLiveOutputAlone) {
  const std::string file = File(R"(
      trades.source = "kafka:t"
      state.dir = "live"
      output = { target = "kafka:rows", dead_letter = "kafka:bad", format = "protobuf" })");
  const JobOptions job = Load({.purpose = Purpose::kExport, .file = file});
  EXPECT_EQ(job.state.dir, "live");
  EXPECT_EQ(job.output.target.ToString(), "-");
  EXPECT_EQ(job.output.format, std::nullopt);

  const JobOptions replay =
      Load({.purpose = Purpose::kReplay, .file = file, .output = "kafka:then"});
  EXPECT_EQ(replay.output.dead_letter.ToString(), "tiermix-rejected.jsonl");
  EXPECT_THAT(Refusal({.purpose = Purpose::kReplay, .file = file, .output = "kafka:rows"}),
              HasSubstr("live job"));

  EXPECT_EQ(Load({.purpose = Purpose::kSurvey, .file = file}).state.dir, "");
  EXPECT_EQ(Load({.purpose = Purpose::kSurvey, .file = file, .state = "st"}).state.dir, "st");
}

}  // namespace
}  // namespace tiermix
