#include "ingest/file_head.h"

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <utility>
#include <vector>

#include "base/errors.h"
#include "ingest/delimited.h"
#include "ingest/hive_partition.h"
#include "ingest/schema_choice.h"
#include "ingest/text.h"
#include "ingest/transcoder.h"

namespace tiermix::ingest {
namespace {

using namespace std::string_view_literals;

constexpr size_t kNone = std::string_view::npos;
constexpr std::string_view kSpaces = " \t\r\n";
constexpr uint64_t kMaxHeaderRows = 100;

void RefuseOtherKinds(std::string_view text, const std::string& name, const Stream& stream) {
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff")) {
    throw UsageError("{} is UTF-16 text. Set {}.encoding to \"utf-16\".", name, stream.name());
  }
  constexpr std::pair<std::string_view, std::string_view> kKinds[] = {
      {"PK\x03\x04", "a zip archive or a workbook"},
      {"\xd0\xcf\x11\xe0", "a workbook"},
      {"BZh91AY", "compressed with bzip2"},
      {"\3757zXZ\0"sv, "compressed with xz"}};
  for (const auto& [magic, kind] : kKinds) {
    if (!text.starts_with(magic)) continue;
    throw UsageError("{} is {}. Give it as CSV or JSON lines, plain or in .gz or .zst.", name,
                     kind);
  }
}

// Empty for any other. Hadoop's own block formats have no mark, and a row may start with ORC.
std::string_view HadoopKind(std::string_view text, const std::string& name) {
  constexpr size_t kBinaryWithinBytes = 64;
  if (text.starts_with("PAR1\x15")) return "a Parquet file";
  if (text.starts_with("SEQ\x06")) return "a SequenceFile";
  if (text.substr(0, kBinaryWithinBytes).find('\0') == kNone) return "";
  if (text.starts_with("ORC")) return "an ORC file";
  if (name.ends_with(".snappy")) return "compressed with Snappy";
  return name.ends_with(".lz4") ? "compressed with LZ4" : "";
}

void RefuseHadoopKinds(std::string_view text, const std::string& name) {
  const std::string_view kind = HadoopKind(text, name);
  if (kind.empty()) return;
  throw UsageError(
      "{} is {}. Give it as text or Avro, plain or in .gz or .zst. In Hive: SET "
      "hive.exec.compress.output=false; INSERT OVERWRITE LOCAL DIRECTORY 'export' SELECT ...",
      name, kind);
}

InputFormat FormatByContent(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(kSpaces), text.size()));
  if (text.starts_with('{') || text.starts_with('[')) return InputFormat::kJson;
  const size_t cell_end = text.find_first_of("\x01,;\t|\"\r\n");
  return cell_end != kNone && text[cell_end] == '\x01' ? InputFormat::kHive : InputFormat::kCsv;
}

std::optional<InputFormat> FormatByExtension(const std::string& name) {
  std::filesystem::path path = absl::AsciiStrToLower(name);
  if (path.extension() == ".gz" || path.extension() == ".zst") path.replace_extension();
  using enum InputFormat;
  constexpr std::pair<std::string_view, InputFormat> kExtensions[] = {
      {".json", kJson}, {".jsonl", kJson},  {".ndjson", kJson},    {".csv", kCsv},
      {".tsv", kTsv},   {".pb", kProtobuf}, {".binpb", kProtobuf}, {".protobuf", kProtobuf}};
  for (const auto& [extension, format] : kExtensions) {
    if (path.extension() == extension) return format;
  }
  return std::nullopt;
}

// None until a line end has been seen.
std::optional<char> FindNewline(std::string_view text) {
  const size_t after_returns = text.find_first_not_of('\r', text.find_first_of("\r\n"));
  if (after_returns == kNone) return std::nullopt;
  return text[after_returns] == '\n' ? '\n' : '\r';
}

// False for an object a line, where a damaged line can take no other with it. True for an array of
// objects, with or without its brackets, and for objects that span or share lines. None if only
// more text can tell.
std::optional<bool> NeedsJsonFraming(std::string_view json, char newline, bool at_end) {
  const auto next = [&](size_t from) {
    const size_t at = json.find_first_not_of(kSpaces, from);
    return at == kNone ? '\0' : json[at];
  };
  json.remove_prefix(std::min(json.find_first_not_of(kSpaces), json.size()));
  if (json.starts_with('[')) return next(1) == '{' || next(1) == ']';
  if (!json.starts_with('{')) return false;

  const std::string_view line = json.substr(0, json.find(newline));
  if (Frame object; Framer({Framing::Kind::kJsonValues, newline}, line, false).Next(object)) {
    const std::string_view rest = Trim(line.substr(object.bytes.size()));
    return rest == "," || rest.starts_with('{') || rest.starts_with(",{");
  }
  const char goes_on_with = next(line.size());
  if (goes_on_with == '\0' && !at_end) return std::nullopt;
  return goes_on_with != '{' || Trim(line).ends_with('[');
}

// Spreadsheets separate as their locale says, whatever the file is called. The first is the usual.
std::string_view SeparatorsOf(InputFormat format) {
  if (format == InputFormat::kHive) return "\x01";
  return format == InputFormat::kTsv ? "\t,;|" : ",;\t|";
}

// Finds the separator and the columns of delimited text.
class HeaderSearch {
 public:
  HeaderSearch(std::string_view text, bool at_end, const std::string& name, const Stream& stream)
      : text_(text), at_end_(at_end), name_(name), stream_(stream) {}

  std::optional<FileHead> Run(FileHead head) {
    const std::string_view separators = SeparatorsOf(head.dialect.format);
    if (head.dialect.format == InputFormat::kHive && TryPartition(head)) return head;
    bool seen_enough = at_end_;
    for (const char separator : separators) {
      head.dialect.separator = head.framing.separator = separator;
      Framer framer(head.framing, text_, at_end_);
      uint64_t row = 0;
      for (Frame frame; row < kMaxHeaderRows && framer.Next(frame); ++row) {
        if (Try(frame.bytes, row, framer, head)) return head;
      }
      seen_enough |= row == kMaxHeaderRows;
    }
    if (!seen_enough) return std::nullopt;

    head.dialect.separator = head.framing.separator = separators[0];
    if (!listed().empty()) {
      head.dialect.columns = ListedColumns(stream_);
    } else if (head.dialect.format == InputFormat::kHive) {
      std::vector<std::string> cells = Cells(FirstRow(head), head.dialect);
      std::ranges::transform(cells, cells.begin(), Quoted);
      throw UsageError(
          "{} is Hive text, which has no header. List the table's columns in {}.columns, with its "
          "partition columns last. The first row is: {}.",
          name_, stream_.name(), fmt::join(cells, ", "));
    } else if (text_.find_first_not_of(kSpaces) != kNone) {
      const std::string advice =
          fmt::format(" If it has no header, list {0}.columns; if it is not CSV, set {0}.format.",
                      stream_.name());
      stream_.FailForMissing(name_, stream_.required() & ~nearest_found_, nearest_,
                             nearest_found_ == 0 ? advice : "");
    }
    return head;
  }

 private:
  const std::vector<std::string>& listed() const { return stream_.options().columns; }

  static std::vector<std::string> Cells(std::string_view row, const Dialect& dialect) {
    if (!Transcoder::IsNeeded(dialect.encoding)) return SplitRow(row, dialect);
    ByteBuffer utf8;
    Transcoder(dialect.encoding).Convert(row, utf8);
    return SplitRow(utf8.view(), dialect);
  }

  // Empty until it is all there.
  std::string_view FirstRow(const FileHead& head) const {
    Frame first;
    return Framer(head.framing, text_, at_end_).Next(first) ? first.bytes : "";
  }

  // True if the file's folders supply the listed columns that its rows lack, which settles `head`.
  bool TryPartition(FileHead& head) const {
    const std::string_view row = FirstRow(head);
    if (row.empty()) return false;
    const std::vector<std::string> cells = PartitionCells(name_, row, listed());
    if (cells.empty()) return false;
    head.dialect.separator = head.framing.separator = DefaultSeparator(InputFormat::kHive);
    for (const std::string& cell : cells) head.row_prefix += cell + head.dialect.separator;
    std::vector<RoleSet>& columns = head.dialect.columns = ListedColumns(stream_);
    std::ranges::rotate(columns, columns.end() - std::ssize(cells));
    return true;
  }

  // A list may rename columns, but one that has the buyer where the header has the seller is a
  // slip.
  void RefuseIfReordered(const std::vector<std::string>& header,
                         const std::vector<RoleSet>& as_listed) const {
    const std::vector<RoleSet> own = MatchColumns(stream_, header).columns;
    for (size_t i = 0; i < std::min(own.size(), as_listed.size()); ++i) {
      if (own[i] == 0 || as_listed[i] == 0 || own[i] == as_listed[i]) continue;
      throw UsageError(
          "{0} has {1} in its header where {2}.columns has {3}. Remove {2}.columns, or "
          "put it in the file's order.",
          name_, Quoted(header[i]), stream_.name(), Quoted(listed()[i]));
    }
  }

  // True if the row that `framer` has just passed settles `head`.
  bool Try(std::string_view text, uint64_t row, const Framer& framer, FileHead& head) {
    const std::vector<std::string> cells = Cells(text, head.dialect);
    const RoleSet found = MatchColumns(stream_, cells).found & stream_.required();
    const bool header = found == stream_.required();
    if (!listed().empty()) {
      if (cells.size() != listed().size()) return false;
      head.dialect.columns = ListedColumns(stream_);
      if (!header || row > 0) return true;
      RefuseIfReordered(cells, head.dialect.columns);
    } else if (header) {
      head.dialect.columns = RequireColumns(stream_, cells, name_);
    } else {
      if (std::pair(std::popcount(found), cells.size()) >
          std::pair(std::popcount(nearest_found_), nearest_.size())) {
        nearest_ = cells;
        nearest_found_ = found;
      }
      return false;
    }
    head.bytes += framer.bytes();
    head.lines = framer.lines();
    head.title_rows = row;
    head.header = text;
    head.names = cells;
    return true;
  }

  std::string_view text_;
  bool at_end_;
  const std::string& name_;
  const Stream& stream_;
  std::vector<std::string> nearest_;  // The row most like a header.
  RoleSet nearest_found_ = 0;
};

}  // namespace

std::optional<FileHead> ReadFileHead(std::string_view text, bool at_end, const std::string& name,
                                     const std::string& encoding, const Stream& stream) {
  RefuseOtherKinds(text, name, stream);
  RefuseHadoopKinds(text, name);
  FileHead head;
  std::optional<InputFormat> format = stream.options().format;
  if (!format) format = FormatByExtension(name);
  if (format == InputFormat::kAvro && !text.empty()) {
    throw UsageError("{} is not an Avro file, which starts with \"Obj\". Check {}.format.", name,
                     stream.name());
  }
  if (format == InputFormat::kAvro) format = InputFormat::kJson;  // Empty, so it has no records.
  if (format == InputFormat::kProtobuf) {
    head.dialect.format = *format;
    head.dialect.schema = ProtobufFileSchema(stream);
    head.framing.kind = Framing::Kind::kSized;
    return head;
  }

  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  if (Skip(text, kByteOrderMark)) head.bytes = kByteOrderMark.size();
  at_end |= text.size() > kMaxRecordBytes;
  const size_t first = text.find_first_not_of(kSpaces);
  const std::optional<char> newline = FindNewline(text);
  if (!at_end &&
      (!newline || first == kNone || text.find_first_not_of(kSpaces, first + 1) == kNone)) {
    return std::nullopt;
  }
  if (!format) format = FormatByContent(text);
  head.dialect.format = *format;
  head.dialect.encoding = encoding;
  head.framing.newline = newline.value_or(text.ends_with('\r') ? '\r' : '\n');
  if (!head.dialect.delimited()) {
    const std::optional<bool> framed = NeedsJsonFraming(text, head.framing.newline, at_end);
    if (!framed) return std::nullopt;
    if (*framed) head.framing.kind = Framing::Kind::kJsonValues;
    return head;
  }
  if (format != InputFormat::kHive) head.framing.kind = Framing::Kind::kQuotedLines;
  return HeaderSearch(text, at_end, name, stream).Run(head);
}

}  // namespace tiermix::ingest
