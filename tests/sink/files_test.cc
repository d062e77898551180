#include <fcntl.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <future>
#include <numeric>
#include <set>

#include "base/temp_folder.h"
#include "base/workers.h"
#include "sink/dead_letter_file.h"
#include "sink/output_file.h"
#include "sink/rows.h"
#include "sink/table_writer.h"

namespace tiermix {
namespace {

namespace fs = std::filesystem;
using test::NumberedRows;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;
using testing::StartsWith;
using testing::ThrowsMessage;

std::vector<std::string> Lines(const fs::path& path) {
  std::vector<std::string> lines;
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) lines.push_back(line);
  return lines;
}

std::set<std::string> Names(const fs::path& folder) {
  std::set<std::string> names;
  for (const auto& entry : fs::directory_iterator(folder)) names.insert(entry.path().filename());
  return names;
}

class FilesTest : public testing::Test {
 protected:
  fs::path At(const std::string& name) const { return folder_.path() / name; }

  std::unique_ptr<TableWriter> Open(const std::string& name, OutputOptions output = {}) const {
    output.target = Destination::Parse(At(name).string());
    return OpenTableWriter(output, {}, {});
  }

  void WriteTable(const std::string& name, uint64_t rows, size_t files = 1) const {
    const auto writer = Open(name, {.files = files});
    writer->Write(NumberedRows(0, rows));
    writer->Finish();
  }

 private:
  TempFolder folder_;
};

TEST_F(FilesTest, AFileAppearsWholeOrNotAtAll) {
  std::ofstream(At("t.csv")) << "old\n";
  fs::permissions(At("t.csv"), fs::perms::owner_read | fs::perms::owner_write);
  auto writer = Open("t.csv");
  writer->Write(NumberedRows(0, 10));
  writer->Flush();
  writer.reset();
  EXPECT_THAT(Lines(At("t.csv")), ElementsAre("old"));

  writer = Open("t.csv");
  writer->Write(NumberedRows(5, 1));
  writer->Write(test::OneRow("gone", {}));
  writer->Finish();
  writer.reset();
  EXPECT_THAT(Lines(At("t.csv")), ElementsAre(StartsWith("buyer_id,"), StartsWith("5,1,1,")));
  EXPECT_EQ(fs::status(At("t.csv")).permissions(), fs::perms::owner_read | fs::perms::owner_write);
  EXPECT_THAT(Names(At("")), ElementsAre("t.csv"));
}

TEST_F(FilesTest, WhatAKilledRunLeftIsClearedButALiveRunIsNotDisturbed) {
  fs::create_directory(At(".t.jsonl.partial"));
  std::ofstream(At(".t.jsonl.partial/new")) << "half a row";
  auto live = Open("t.jsonl");
  EXPECT_THAT([&] { Open("t.jsonl"); }, ThrowsMessage<Failure>(HasSubstr("Another process")));
  live->Finish();
  live.reset();
  EXPECT_THAT(Lines(At("t.jsonl")), IsEmpty());
  EXPECT_THAT(Names(At("")), ElementsAre("t.jsonl"));
}

TEST_F(FilesTest, ATargetThatCannotBeWrittenFailsAtOnce) {
  fs::create_directory(At("folder"));
  std::ofstream(At("folder/notes.txt")) << "mine";
  fs::create_symlink("loop", At("loop"));
  const std::tuple<std::string, size_t, std::string> cases[] = {
      {"missing/t.csv", 1, "Create its folder"},
      {"folder", 1, "is a folder"},
      {"new/", 1, "is a folder"},
      {"loop", 1, "symbolic links"},
      {"folder", 2, "notes.txt"},
      {"folder/notes.txt", 2, "is a file"},
      {"folder/notes.txt/t", 1, "Not a directory"},
  };
  for (const auto& bad : cases) {
    EXPECT_THAT([&] { Open(std::get<0>(bad), {.files = std::get<1>(bad)}); },
                ThrowsMessage<Failure>(HasSubstr(std::get<2>(bad))));
  }
  EXPECT_THAT(Names(At("")), ElementsAre("folder", "loop"));
  EXPECT_THAT(Names(At("folder")), ElementsAre("notes.txt"));
}

TEST_F(FilesTest, ALinkIsWrittenThrough) {
  fs::create_symlink("real.jsonl", At("link.jsonl"));
  for (const uint64_t rows : {1, 2}) {
    WriteTable("link.jsonl", rows);
    EXPECT_TRUE(fs::is_symlink(At("link.jsonl")));
    EXPECT_THAT(Lines(At("real.jsonl")), SizeIs(rows));
  }
}

TEST_F(FilesTest, PipesAndOpenDescriptorsAreWrittenInPlace) {
  ASSERT_EQ(mkfifo(At("fifo").c_str(), S_IRWXU), 0);
  auto read = std::async(std::launch::async, Lines, At("fifo"));
  WriteTable("fifo", 1000);
  EXPECT_THAT(read.get(), SizeIs(1000));
  EXPECT_TRUE(fs::is_fifo(At("fifo")));

  OutputFile log(At("log"), O_WRONLY | O_CREAT, "log");
  log.Write("before\n");
  WriteTable("/dev/fd/" + std::to_string(log.descriptor()), 1);
  EXPECT_THAT(Lines(At("log")), ElementsAre("before", StartsWith("{")));
}

TEST_F(FilesTest, AClosedPipeIsToldApart) {
  std::signal(SIGPIPE, SIG_IGN);
  ASSERT_EQ(mkfifo(At("fifo").c_str(), S_IRWXU), 0);
  const int reader = open(At("fifo").c_str(), O_RDONLY | O_NONBLOCK);
  const auto writer = Open("fifo");
  close(reader);
  EXPECT_THROW(writer->Write(NumberedRows(0, 1)), ClosedPipe);
}

TEST_F(FilesTest, ManyFilesAreEvenAndHoldEachRowOnce) {
  constexpr size_t kFiles = 7;
  for (const std::vector<uint64_t>& blocks :
       {std::vector<uint64_t>{7}, {1, 2, 4}, {100}, {60'000, 3, 20'000, 0, 500}}) {
    const auto writer = Open("out.csv", {.files = kFiles});
    Workers(4).ForEach(blocks.size(), [&](size_t i) {
      writer->Write(NumberedRows((i + 1) * 100'000, blocks[i]));
    });
    writer->Finish();

    std::vector<size_t> sizes;
    std::set<std::string> rows;
    for (const std::string& name : Names(At("out.csv"))) {
      const std::vector<std::string> lines = Lines(At("out.csv") / name);
      ASSERT_THAT(lines.front(), StartsWith("buyer_id,"));
      rows.insert(lines.begin() + 1, lines.end());
      sizes.push_back(lines.size() - 1);
    }
    ASSERT_THAT(sizes, SizeIs(kFiles));
    EXPECT_EQ(rows.size(), std::reduce(blocks.begin(), blocks.end()));
    EXPECT_EQ(rows.size(), std::reduce(sizes.begin(), sizes.end()));
    const auto [least, most] = std::ranges::minmax(sizes);
    EXPECT_GT(least, 0);
    EXPECT_LE(most - least, 1 + most / 100);
  }
}

TEST_F(FilesTest, AFolderReplacesAnEarlierOneWhole) {
  WriteTable("out", 10, 3);
  WriteTable("out/", 1, 2);
  EXPECT_THAT(Names(At("out")),
              ElementsAre("part-00000-of-00002.jsonl", "part-00001-of-00002.jsonl"));

  const auto writer = Open("out", {.files = 2});
  std::ofstream(At("out/added meanwhile")) << "mine";
  EXPECT_THROW(writer->Finish(), UsageError);
  EXPECT_THAT(Names(At("out")), SizeIs(3));
}

TEST_F(FilesTest, ChangesShowAsTheyCome) {
  std::ofstream(At("changes.jsonl")) << "old\n";
  const auto writer = Open("changes.jsonl", {.emit = Emit::kChanges});
  EXPECT_THAT(Lines(At("changes.jsonl")), ElementsAre("old"));
  writer->Write(NumberedRows(42, 1));
  writer->Write(test::OneRow("42", {}));
  writer->Flush();
  EXPECT_THAT(Lines(At("changes.jsonl")),
              ElementsAre(StartsWith(R"({"buyer_id":"42","pay_cnt_90day":1,)"),
                          R"({"buyer_id":"42","deleted":true})"));
}

TEST_F(FilesTest, APlaceThatCannotBeWrittenIsRefusedAtOnce) {
  EXPECT_THROW(DeadLetterFile(At("missing/rejected")), Failure);
  EXPECT_THROW(DeadLetterFile(At(".")), Failure);
  EXPECT_THROW(Destination::Parse("s3://bucket/rows.csv"), UsageError);
}

TEST_F(FilesTest, DeadLettersAreAppendedToAFileMadeOnlyWhenNeeded) {
  const Rejected letters[] = {{.bytes = "again", .repeated = true}, {.bytes = "fresh"}};
  DeadLetterFile first(At("rejected"));
  first.Append(std::span(letters).first(1));
  first.Sync();
  EXPECT_FALSE(fs::exists(At("rejected")));

  first.Append(letters);
  first.Sync();
  first.Finish();
  std::ofstream(At("rejected"), std::ios::app) << "{\"torn";
  DeadLetterFile(At("rejected")).Append(letters);
  EXPECT_THAT(Lines(At("rejected")),
              ElementsAre(HasSubstr("fresh"), "{\"torn", HasSubstr("fresh")));
}

}  // namespace
}  // namespace tiermix
