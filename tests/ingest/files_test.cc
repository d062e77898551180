// Files, folders and pipes, and the ledger that knows them again.
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>
#include <zstd.h>

#include <algorithm>
#include <random>
#include <thread>

#include "ingest/ingest_fixture.h"
#include "ingest/job_bookmarks.h"
#include "tiermix/events.pb.h"

namespace tiermix::test {
namespace {

using namespace std::string_literals;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;
using Status = Input::Status;

const std::string kHeader = "buyer_id,seller_id,ts\n";

// Rows for buyers `begin` to `end`, over four days.
std::string Rows(int begin, int end) {
  std::string text;
  for (int i = begin; i < end; ++i)
    text += fmt::format("{},s,2026-01-0{}\n", i, 1 + i * 7 % 11 % 4);
  return text;
}

std::string Zstd(std::string_view text) {
  std::string packed(ZSTD_compressBound(text.size()), '\0');
  packed.resize(ZSTD_compress(packed.data(), packed.size(), text.data(), text.size(), 1));
  return packed;
}

void AppendGzip(const std::string& name, std::string_view text) {
  gzFile file = gzopen(name.c_str(), "ab");
  gzwrite(file, text.data(), static_cast<unsigned>(text.size()));
  gzclose(file);
}

Lines Sorted(Lines lines, const Lines& more = {}) {
  lines.insert(lines.end(), more.begin(), more.end());
  std::ranges::sort(lines);
  return lines;
}

using FilesTest = IngestTest;

TEST_F(FilesTest, ReadsFilesAsPeopleSaveThem) {
  const std::string a = R"({"buyer_id":"ann","seller_id":"shop","ts":"2026-01-05","amount":1.5})";
  const std::string b = R"({"buyer_id":"bob","seller_id":null,"ts":"2026-01-06"})";
  const std::string plain =
      "buyer_id,seller_id,ts,amount\nann,shop,2026-01-05,1.5\nbob,,2026-01-06,\n";
  const std::pair<std::string, std::string> files[] = {
      {"plain.csv", plain},
      {"no-extension", plain},
      {"t.csv.zst", Zstd(plain.substr(0, 40)) + Zstd(plain.substr(40))},
      {"excel.csv",
       "\xef\xbb\xbfTrades, Q1\r\n\r\nBuyer ID;Seller ID;TS;Amount;\r\nann; shop "
       ";2026/1/5;1,50;\r\n;;;;\r\nbob;;2026-01-06;;"},
      {"mac.csv", "ts|buyer_id|seller_id|amount\r20260105|ann|shop|1.5\r20260106|bob||\r"},
      {"tabs.txt",
       "buyer_id\tseller_id\tts\tamount\nann\tshop\t2026-01-05\t1.5\nbob\t\\N\t2026-01-06\t\n"},
      {"quoted.csv",
       "\"buyer_id\",\"a\nnote\",seller_id,ts,amount\n\"ann\", \"x,\"\"\n\ny\" "
       ",shop,2026-01-05,\"1.5\"\nbob,5\" disk,\"\",2026-01-06,\n"},
      {"lines.jsonl", "\xef\xbb\xbf" + a + "\r\n\r\n  " + b},
      {"sniffed", a + "\n" + b + "\n"},
      {"array.json", "[" + a + "," + b + "]"},
      {"pretty.json", "[\n  " + a + ",\n  {\n  " + b.substr(1) + "\n]\n"},
      {"commas.tsv", plain},
      {"no-brackets.json", a + ",\n" + b + "\n"},
      {"one-line.json", a + b},
      {"wrapped.json", "{ \"note\": 1,\n  " + a.substr(1) + "\n" + b},
      {"objects.json", "{\n  " + a.substr(1) + "\n" + b}};
  for (const auto& [name, text] : files) {
    const Received got = ReadTrades(name, text);
    EXPECT_THAT(got.trades, ElementsAre("ann shop 2026-01-05 1 15000", "bob - 2026-01-06 1 0"))
        << name;
    EXPECT_THAT(got.rejects, IsEmpty()) << name;
  }
  for (const char* empty : {"", "\n\n", "[]", kHeader.c_str()}) {
    const Received got = ReadTrades("empty", empty);
    EXPECT_EQ(got.trades.size() + got.rejects.size(), 0);
  }
}

TEST_F(FilesTest, ReadsANamedEncoding) {
  const std::string gbk = kHeader + "\xd2\xd2,s,2026-01-05\n\xd2,s,2026-01-05\n";
  EXPECT_THAT(ReadTrades("t.csv", gbk).rejected.at(0).message, HasSubstr("trades.encoding"));
  options_.trades.encoding = "gbk";
  const Received got = ReadTrades("t.csv", gbk);
  EXPECT_THAT(got.trades, ElementsAre("乙 s 2026-01-05 1 0"));
  EXPECT_THAT(got.rejects, ElementsAre("t.csv:3 malformed"));

  std::string wide = "\xff\xfe";
  for (const char c : kHeader + Rows(0, 5000)) wide += {c, '\0'};
  EXPECT_THAT([&] { ReadTrades("t.csv", wide); }, FailsWith<UsageError>("utf-16"));
  options_.trades.encoding = "utf-16";
  EXPECT_THAT(ReadTrades("t.csv", wide).trades, SizeIs(5000));
}

TEST_F(FilesTest, ReadsAHiveFolderInNameOrder) {
  Write("out/b/000000_0", "\"c\1s\00120260105\n");
  Write("out/a", "a\1\\N\00120260105\n");
  AppendGzip("out/a.gz", "b\1s\1");
  AppendGzip("out/a.gz", "20260105\n");
  Write("out/_SUCCESS", "x");
  Write("out/.a.crc", "x");
  Write("out/tiermix-rejected.jsonl", "x");
  std::filesystem::create_directory_symlink("..", "out/b/loop");
  options_.trades = {
      .sources = {"out"}, .format = InputFormat::kHive, .columns = {"buyer_id", "seller_id", "ts"}};
  const Received got = ReadAll();
  EXPECT_THAT(got.trades,
              ElementsAre("a - 2026-01-05 1 0", "b s 2026-01-05 1 0", "\"c s 2026-01-05 1 0"));
  EXPECT_THAT(got.rejects, IsEmpty());
  EXPECT_EQ(got.stats.fraction_read, 1);
}

TEST_F(FilesTest, ListedColumnsServeWithOrWithoutAHeader) {
  options_.trades.columns = {"buyer_id", "seller_id", "ts"};
  EXPECT_THAT(ReadTrades("t.csv", "a;s;20260105\n").trades, SizeIs(1));
  const Received got = ReadTrades("t.csv", kHeader + Rows(0, 2));
  EXPECT_THAT(got.trades, SizeIs(2));
  EXPECT_THAT(got.rejects, IsEmpty());
}

TEST_F(FilesTest, ReadsLengthDelimitedProtobuf) {
  proto::Trade trade;
  trade.set_buyer_number(42);
  trade.set_seller_id("shop");
  trade.set_ts_ms(1767600000000);
  trade.set_amount_units(-123455);
  trade.set_amount_scale(5);
  const auto sized = [](const std::string& bytes) {
    return static_cast<char>(bytes.size()) + bytes;
  };
  const std::string whole = sized(trade.SerializeAsString());
  // The last is cut between two fields, and would parse.
  const Received got =
      ReadTrades("t.pb", whole + sized("\xff") + sized("") + whole.substr(0, whole.size() - 2));
  EXPECT_THAT(got.trades, ElementsAre("42 shop 2026-01-05 1 -12346"));
  EXPECT_THAT(got.rejects,
              ElementsAre("t.pb:2 malformed", "t.pb:3 missing_field", "t.pb:4 malformed"));

  proto::Seller seller;
  seller.set_seller_number(7);
  seller.set_sale_level("S2");
  EXPECT_THAT(ReadSellers("s.pb", sized(seller.SerializeAsString())).sellers, ElementsAre("7 S2"));
}

TEST_F(FilesTest, ABadRowTakesNoNeighbourWithIt) {
  const Received got = ReadTrades(
      "t.csv", kHeader + "\"a,s,20260105\nb,s,20260105\nc,\"s\",20260105\nd,s\ne,s,20260105,1\n" +
                   std::string(9 << 20, 'x') + "\nf,s,\"20260105\ng,s,20260105\n");
  EXPECT_THAT(got.trades,
              ElementsAre("b s 2026-01-05 1 0", "c s 2026-01-05 1 0", "g s 2026-01-05 1 0"));
  EXPECT_THAT(got.rejects,
              ElementsAre("t.csv:2 malformed", "t.csv:5 malformed", "t.csv:6 malformed",
                          "t.csv:7 too_large", "t.csv:8 malformed"));
  EXPECT_EQ(got.rejected.at(1).bytes, "d,s");
}

TEST_F(FilesTest, StrayQuotesHideNoRow) {
  for (const char separator : {',', '\t'}) {
    std::string text =
        "buyer_id,seller_id,ts,note\n"
        "a,s,20260105,\"big\nb,s,20260105,disk 5\"\n"
        "c,s,20260105,\"Ms Lee\nFlat 2, High St, Leeds, UK\"\n";
    std::ranges::replace(text, ',', separator);
    const Received got = ReadTrades("t.csv", text);
    EXPECT_THAT(got.trades, ElementsAre("c s 2026-01-05 1 0"));
    EXPECT_THAT(got.rejects, ElementsAre("t.csv:2 malformed"));
    EXPECT_THAT(got.rejected.at(0).bytes, HasSubstr("disk"));
  }
  EXPECT_THAT(ReadSellers("s.csv", "name,seller_id,sale_level\n\"Al,a,S1\nBo\",b,S2\n").rejects,
              Contains("s.csv:2 malformed"));
}

TEST_F(FilesTest, RowsThatLostTheirOuterQuotesAreRejectedOneByOne) {
  std::string text = kHeader;
  for (int i = 0; i < 1000; ++i) text += "a\",\"s\",\"20260105\n";
  EXPECT_THAT(ReadTrades("t.csv", text + "a\",s,20260105\n").rejects, SizeIs(testing::Gt(900)));
}

TEST_F(FilesTest, RefusesWhatUnpacksWithoutEnd) {
  std::string bomb = Zstd("{}\n");
  const std::string frame = Zstd(std::string(8 << 20, 'x'));
  for (int i = 0; i < 10'000; ++i) bomb += frame;
  options_.trades = {.format = InputFormat::kHive, .columns = {"buyer_id", "seller_id", "ts"}};
  EXPECT_THAT([&] { ReadTrades("t.zst", bomb); }, FailsWith<Failure>("t.zst", "1000 times"));
}

TEST_F(FilesTest, ARepeatedHeaderIsNoRecord) {
  const Received got =
      ReadSellers("s.csv", "seller_id,sale_level\r\na,S1\r\nseller_id,sale_level\nb,S2\n");
  EXPECT_THAT(got.sellers, ElementsAre("a S1", "b S2"));
  EXPECT_THAT(got.rejects, ElementsAre("s.csv:3 malformed"));
  EXPECT_THAT(got.rejected.at(0).message, HasSubstr("repeats the header"));
}

TEST_F(FilesTest, OrderAndLineNumbersSurviveAnyCutting) {
  std::string text = "buyer_id,note,seller_id,ts\n";
  Received want;
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  for (int i = 0, line = 2; i < 30'000; ++i, ++line) {
    const bool bad = random() % 500 == 0;
    const int breaks = static_cast<int>(random() % 3);
    text +=
        fmt::format("{},\"{}\",s,{}\r\n", i, std::string(breaks, '\n'), bad ? "never" : "20260105");
    (bad ? want.rejects : want.trades)
        .push_back(bad ? fmt::format("t.csv:{} bad_time", line)
                       : fmt::format("{} s 2026-01-05 1 0", i));
    line += breaks;
  }
  for (const size_t buffer_bytes : {1, 1 << 20, 1 << 28}) {
    buffer_bytes_ = buffer_bytes;
    const Received got = ReadTrades("t.csv", text);
    EXPECT_TRUE(got.trades == want.trades);
    EXPECT_EQ(got.rejects, want.rejects);
  }
}

TEST_F(FilesTest, SaysWhatIsWrongWithAFile) {
  const std::array<std::string, 4> cases[] = {
      {"t.csv", "buyer_id,seller_id,pay_time\na,s,1\n", "trades.fields.time", "\"pay_time\""},
      {"t.csv", "a,s,20260105\n", "trades.fields.buyer", "trades.columns"},
      {"t.csv", "BuyerId,buyer-id,seller_id,ts\n", "two columns", "trades.fields.buyer"},
      {"t.json", R"({"buyer_id":1,"shop":{"id":2},"ts":3})", "trades.fields.seller", "\"shop.id\""},
      {"t.xlsx", "PK\x03\x04...", "workbook", "CSV"}};
  for (const auto& one : cases) {
    EXPECT_THAT([&] { ReadTrades(one[0], one[1]); }, FailsWith<UsageError>(one[2], one[3]));
  }
  const std::string packed = Zstd(kHeader + Rows(0, 1000));
  EXPECT_THAT([&] { ReadTrades("t.zst", packed.substr(0, packed.size() - 1)); },
              FailsWith<Failure>("t.zst", "cut short"));
  AppendGzip("t.gz", kHeader + Rows(0, 1000));
  std::filesystem::resize_file("t.gz", 500);
  options_.trades.sources = {"t.gz"};
  EXPECT_THAT([&] { ReadAll(); }, FailsWith<Failure>("t.gz", "cut short"));
}

TEST_F(FilesTest, SaysWhatIsWrongWithTheOptions) {
  const std::pair<IngestOptions, std::string> cases[] = {
      {{.trades = {.sources = {"nowhere.csv"}}}, "nowhere.csv"},
      {{.trades = {.sources = {"s3://bucket/t.csv"}}}, "URL"},
      {{.trades = {.sources = {"kafka:a b"}}}, "topic"},
      {{.trades = {.sources = {"kafka:a"}, .format = InputFormat::kCsv}}, "trades.columns"},
      {{.trades = {.sources = {"-"}}, .sellers = {.sources = {"-"}}}, "only once"},
      {{.trades = {.time_format = "dd/MM/yyyy"}}, "trades.time_format"},
      {{.trades = {.decimal_mark = ";"}}, "trades.decimal_mark"},
      {{.sellers = {.encoding = "klingon"}}, "sellers.encoding"},
      {{.from = "2026-02-01", .until = "2026-01-01"}, "trades.until"}};
  for (const auto& one : cases) {
    EXPECT_THAT([&] { CheckSources(one.first, shape_); }, FailsWith<UsageError>(one.second));
  }
}

TEST_F(FilesTest, SellersComeFirstAndSmallFilesShareABatch) {
  Write("s.csv", "seller_id,sale_level\ns,1\n");
  for (int i = 0; i < 500; ++i) Write(fmt::format("t/{:03}.csv", i), kHeader + Rows(i, i + 1));
  options_.sellers.sources = {"s.csv"};
  options_.trades.sources = {"t"};
  const auto input = Open();
  Received got;
  EXPECT_EQ(Step(*input, got), Status::kBacklogged);
  EXPECT_THAT(got.sellers, SizeIs(1));
  EXPECT_THAT(got.trades, IsEmpty());
  EXPECT_EQ(Step(*input, got), Status::kEnded);
  EXPECT_THAT(got.trades, SizeIs(500));
}

TEST_F(FilesTest, ASlowPipeGivesWhatItHas) {
  ASSERT_EQ(mkfifo("pipe", 0600), 0);
  options_.trades.sources = {"pipe"};
  const auto input = Open();
  Received got;
  EXPECT_EQ(Step(*input, got), Status::kCaughtUp);
  const int pipe = open("pipe", O_WRONLY);
  for (const auto& [text, trades] :
       {std::pair("buyer_id,sel"s, 0), {"ler_id,ts\na,s,20260105\nb,s,2026", 1}, {"0105\n", 2}}) {
    ASSERT_EQ(write(pipe, text.data(), text.size()), text.size());
    EXPECT_EQ(Step(*input, got), Status::kCaughtUp);
    EXPECT_THAT(got.trades, SizeIs(trades));
  }
  close(pipe);
  EXPECT_EQ(Step(*input, got), Status::kEnded);
}

TEST_F(FilesTest, APipeMayPauseInsideAZstdFrame) {
  ASSERT_EQ(mkfifo("pipe", 0600), 0);
  options_.trades.sources = {"pipe"};
  const auto input = Open();
  Received got;
  EXPECT_EQ(Step(*input, got), Status::kCaughtUp);
  const int pipe = open("pipe", O_WRONLY);
  const std::string packed = Zstd(kHeader + Rows(0, 100));
  for (const std::string& part : {packed.substr(0, 20), packed.substr(20)}) {
    ASSERT_EQ(write(pipe, part.data(), part.size()), part.size());
    for (int polls = 0; polls < 20; ++polls) EXPECT_EQ(Step(*input, got), Status::kCaughtUp);
  }
  close(pipe);
  EXPECT_EQ(Step(*input, got), Status::kEnded);
  EXPECT_THAT(got.trades, SizeIs(100));
}

class LedgerTest : public IngestTest {
 protected:
  LedgerTest() { keep_ledger_ = true; }

  size_t Adds(const std::string& rows, const std::string& name = "t.csv") {
    return ReadTrades(name, kHeader + rows).trades.size();
  }
  size_t PipeAdds(const std::string& rows) {
    mkfifo("pipe", 0600);
    const std::jthread writer([&] { Write("pipe", kHeader + rows); });
    options_.trades.sources = {"pipe"};
    return ReadAll().trades.size();
  }
};

TEST_F(LedgerTest, AFileAddsOnlyWhatItHasGained) {
  for (const int size : {2, 150}) {
    bookmarks_.clear();
    EXPECT_EQ(Adds(Rows(0, size)), size);
    EXPECT_EQ(Adds(Rows(0, size), "copy.csv"), 0);
    EXPECT_EQ(Adds(Rows(0, size + 3)), 3);
    EXPECT_EQ(Adds(Rows(0, size), "older.csv"), 0);
    EXPECT_EQ(ReadAll().stats.counted_before, size);
    EXPECT_THAT(
        ReadTrades("t.zst", Zstd("Title\r\nBuyerID,SellerID,TS\r\n\r\n" + Rows(0, size + 4)))
            .trades,
        SizeIs(1));
    EXPECT_EQ(LedgerFileCount(bookmarks_), 1);
    EXPECT_EQ(Adds(Rows(1000, 1000 + size)), size);
  }
}

TEST_F(LedgerTest, TwinsInOneRunCountOnceWithALedgerAndTwiceWithout) {
  Write("t/a.csv", kHeader + Rows(0, 3));
  Write("t/b.csv", kHeader + Rows(0, 3));
  Write("t/c.csv", kHeader + Rows(0, 5));
  Write("t/d.csv", kHeader + Rows(0, 3) + Rows(9, 10));
  options_.trades.sources = {"t"};
  EXPECT_THAT(ReadAll().trades, SizeIs(6));
  EXPECT_THAT(ReadAll().trades, IsEmpty());
  keep_ledger_ = false;
  EXPECT_THAT(ReadAll().trades, SizeIs(15));
}

TEST_F(LedgerTest, BetterSettingsAddWhatWasRejected) {
  const std::string text =
      kHeader + "a,s,05/01/2026\nb,s,2026-01-05\nc,s,never\n\xd2\xd2,s,06/01/2026\n";
  EXPECT_THAT(ReadTrades("t.csv", text).rejects, SizeIs(3));
  options_.trades.time_format = "%d/%m/%Y";
  options_.trades.encoding = "gbk";
  const Received got = ReadAll();
  EXPECT_THAT(got.trades, ElementsAre("a s 2026-01-05 1 0", "乙 s 2026-01-06 1 0"));
  EXPECT_THAT(got.rejects, ElementsAre("t.csv:4 bad_time again"));
  EXPECT_THAT(ReadAll().trades, IsEmpty());
}

TEST_F(LedgerTest, AnUnfinishedLastLineCountsOnceItIsWhole) {
  EXPECT_EQ(Adds(Rows(0, 3) + "x,s,2026-0"), 3);
  EXPECT_EQ(Adds(Rows(0, 3) + "x,s,2026-01-1"), 1);
  EXPECT_THAT([&] { Adds(Rows(0, 3) + "x,s,2026-01-15\n"); }, FailsWith<UsageError>("edited"));
  EXPECT_EQ(Adds(Rows(0, 3) + "x,s,2026-01-1\n" + Rows(3, 5)), 2);
  EXPECT_EQ(Adds(Rows(0, 3) + "x,s,2026-0"), 0);
}

TEST_F(LedgerTest, AnEditedFileIsRefusedBeforeAnyOfItCounts) {
  buffer_bytes_ = 1;
  Adds(Rows(0, 20'000), "first.csv");
  for (const std::string& edited : {Rows(0, 100), Rows(0, 500) + Rows(501, 20'000), Rows(1, 20'000),
                                    Rows(30'000, 50'000) + Rows(19'900, 20'000)}) {
    Write("t.csv", kHeader + edited);
    options_.trades.sources = {"t.csv"};
    EXPECT_THAT([&] { ReadAll(1); }, FailsWith<UsageError>("edited", "first.csv", "--state"));
  }
  EXPECT_EQ(Adds(Rows(0, 99) + Rows(19'901, 20'000)), 198);
}

TEST_F(LedgerTest, AShortFileMendedInPlaceIsRefused) {
  EXPECT_EQ(Adds(Rows(0, 2)), 2);
  EXPECT_EQ(Adds(Rows(0, 4) + "4,s,never\n"), 2);
  for (const std::string& edited : {Rows(0, 5), Rows(0, 1), Rows(0, 1) + Rows(2, 4)}) {
    EXPECT_THAT([&] { Adds(edited); }, FailsWith<UsageError>("edited"));
  }
  EXPECT_EQ(Adds(Rows(4, 5), "mended.csv"), 1);

  // Edited past an earlier length at which it was read.
  bookmarks_.clear();
  EXPECT_EQ(Adds(Rows(0, 2)), 2);
  EXPECT_EQ(Adds(Rows(0, 4)), 2);
  EXPECT_THAT([&] { Adds(Rows(0, 3) + Rows(7, 8)); }, FailsWith<UsageError>("same name"));
}

TEST_F(LedgerTest, ACopyIsKnownWhateverItsNameLengthAndEnds) {
  for (const int size : {3, 40, 150, 5000}) {
    bookmarks_.clear();
    Adds(Rows(0, size), "first.csv");
    const int half = size / 2;
    const std::string other = Rows(9000, 9001);
    for (const std::string& edited :
         {Rows(0, half) + other + Rows(half + 1, size), other + Rows(1, size),
          Rows(half, size) + Rows(0, half), other + Rows(0, size) + Rows(10'000, 20'000)}) {
      EXPECT_THAT([&] { Adds(edited, "copy.csv"); }, FailsWith<UsageError>("edited", "first.csv"));
    }
    EXPECT_EQ(Adds(Rows(0, 1) + Rows(6000, 6003), "alike-by-chance.csv"), 4);
    EXPECT_THAT([&] { PipeAdds(other + Rows(1, size)); }, FailsWith<UsageError>("edited"));
  }
}

TEST_F(LedgerTest, RecordsThatOftenRecurMakeNoCopy) {
  EXPECT_EQ(Adds(Rows(0, 3), "a.csv"), 3);
  EXPECT_EQ(Adds(Rows(1, 4) + Rows(0, 4) + Rows(0, 4), "b.csv"), 11);
}

TEST_F(LedgerTest, KillsAndCutsNeverLoseOrRepeatATrade) {
  buffer_bytes_ = 1 << 20;
  Write("t.csv", kHeader + Rows(0, 80'000));
  options_.trades.sources = {"t.csv"};
  keep_ledger_ = false;
  const Lines all = Sorted(ReadAll().trades);
  keep_ledger_ = true;

  Lines counted;
  const std::pair<const char*, size_t> runs[] = {{"2026-01-02", 2},  {"2026-01-03", 1},
                                                 {"2026-01-02", 99}, {"", 3},
                                                 {"2026-01-04", 99}, {"", 99}};
  for (const auto& [until, batches] : runs) {
    options_.until = until;
    const Lines added = ReadAll(batches).trades;
    EXPECT_FALSE(added.empty());
    counted = Sorted(counted, added);
    for (const auto& [key, value] : bookmarks_) EXPECT_LT(value.size(), 20'000) << key;
  }
  EXPECT_TRUE(counted == all);
  EXPECT_THAT(bookmarks_, ElementsAre(testing::Key("backfill"), testing::Key("file/0")));
}

TEST_F(LedgerTest, APipeIsKnownLikeAFile) {
  EXPECT_EQ(PipeAdds(Rows(0, 20'000)), 20'000);
  EXPECT_EQ(PipeAdds(Rows(0, 20'005)), 5);
  EXPECT_EQ(Adds(Rows(0, 20'005)), 0);
  EXPECT_EQ(PipeAdds(Rows(30'000, 30'010)), 10);
  EXPECT_THAT([&] { PipeAdds(Rows(0, 200)); }, FailsWith<UsageError>("edited"));
  EXPECT_THAT([&] { PipeAdds(Rows(19'000, 20'005)); }, FailsWith<UsageError>("edited"));
}

// The stored format: a change here breaks existing state.
TEST_F(LedgerTest, KnowsAFileFromAStoredBookmark) {
  bookmarks_["file/0"] =
      "\n\x05t.csv\x11}\xF6\f\xA3\x1D\xB8H\xD0\"\v\b\x02\x11\x1B\xA4P\x89j\x03\xDA/(\x02";
  EXPECT_EQ(Adds(Rows(0, 3)), 1);
}

}  // namespace
}  // namespace tiermix::test
