#include "ingest/delimited.h"

#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>

#include <algorithm>

#include "base/errors.h"
#include "ingest/text.h"

namespace tiermix::ingest {
namespace {

// Walks the cells of one row.
class Cells {
 public:
  Cells(std::string_view row, const Dialect& dialect)
      : in_(row.begin()),
        end_(row.end()),
        separator_(dialect.separator),
        quoting_(dialect.format != InputFormat::kHive) {}

  bool done() const { return done_; }

  // Takes the next cell if it is a short number, reading it on the way.
  bool TakeNumber(Field& field) {
    const char* const stop = ScanDecimal(in_, end_, field.number);
    if (stop == nullptr || (stop != end_ && *stop != separator_)) return false;
    field.kind = Field::Kind::kNumber;
    field.text = {in_, stop};
    MoveTo(stop);
    return true;
  }

  // False, having taken nothing, if its quotes are wrong. A quoted cell's own are left doubled.
  bool Take(std::string_view& text, bool& quoted) {
    const char* const first = SkipPadding(in_, end_, separator_);
    quoted = quoting_ && first != end_ && *first == '"';
    if (!quoted) {
      text = TakeAsItStands();
      return true;
    }
    const char* const stop = FindClosingQuote(first + 1, end_);
    if (stop == end_) return false;
    const char* const after = SkipPadding(stop + 1, end_, separator_);
    if (after != end_ && *after != separator_) return false;
    text = {first + 1, stop};
    MoveTo(after);
    return true;
  }

  std::string_view TakeAsItStands() {
    const std::string_view text(in_, std::find(in_, end_, separator_));
    MoveTo(text.end());
    return text;
  }

 private:
  void MoveTo(const char* stop) {
    done_ = stop == end_;
    in_ = done_ ? stop : stop + 1;
  }

  const char* in_;
  const char* end_;
  char separator_;
  bool quoting_;
  bool done_ = false;
};

std::string Unquote(std::string_view text) {
  return absl::StrReplaceAll({text.data(), text.size()}, {{"\"\"", "\""}});
}

class DelimitedDecoder : public Decoder {
 public:
  DelimitedDecoder(const Stream& stream, Dialect dialect)
      : dialect_(std::move(dialect)),
        textual_(stream.decimal_mark() == ',' ? Only(kCount) | Only(kAmount) : 0) {}

  [[gnu::flatten]] bool Decode(std::string_view record, Decoded& decoded,
                               Problem& problem) override {
    Fields& fields = decoded.fields;
    Cells cells(record, dialect_);
    Field unwanted;
    for (const RoleSet roles : dialect_.columns) {
      if (cells.done()) return WrongWidth(record, problem);
      Field& field = roles == 0 ? unwanted : fields[std::countr_zero(roles)];
      if (roles == 0 || (roles & textual_) != 0 || !cells.TakeNumber(field)) {
        bool quoted = false;
        if (!cells.Take(field.text, quoted)) {
          // Databases quote nothing between tabs, so a note may well start with a quote.
          if (roles != 0 || dialect_.separator != '\t') return WrongQuotes(problem);
          field.text = cells.TakeAsItStands();
        }
        if (quoted && HoldsRows(record, field.text)) return StrayQuote(problem);
        field.kind = !quoted && SpellsNull(field.text) ? Field::Kind::kNull : Field::Kind::kText;
        if (quoted && roles != 0 && field.text.find('"') != std::string_view::npos) {
          field.text = unquoted_[std::countr_zero(roles)] = Unquote(field.text);
        }
      }
      ForEachRole(roles & (roles - 1), [&](Role role) { fields[role] = field; });
    }
    while (!cells.done()) {
      bool quoted = false;
      if (!cells.Take(unwanted.text, quoted)) return WrongQuotes(problem);
      if (!Trim(unwanted.text).empty()) return WrongWidth(record, problem);
    }
    return true;
  }

 private:
  // Database clients print NULL. Hive's own files never do, so there it is text.
  bool SpellsNull(std::string_view cell) const {
    return cell == "\\N" || (cell == "NULL" && dialect_.format != InputFormat::kHive);
  }

  // Two stray quotes make one cell of the rows between them.
  bool HoldsRows(std::string_view row, std::string_view cell) const {
    const auto ends_line = [](char c) { return c == '\n' || c == '\r'; };
    return std::ranges::any_of(cell, ends_line) && LinesAreRows(row);
  }

  // A note or an address may have line ends and separators too, but its lines have not also a row's
  // width, and something like the first line's time or level in the place for it.
  [[gnu::noinline]] bool LinesAreRows(std::string_view row) const {
    const Dialect unquoted{.format = InputFormat::kHive, .separator = dialect_.separator};
    const size_t width = dialect_.columns.size();
    const size_t telling =
        std::ranges::find_if(
            dialect_.columns,
            [](RoleSet roles) { return (roles & (Only(kTime) | Only(kLevel))) != 0; }) -
        dialect_.columns.begin();
    const auto alike = [](const std::string& a, const std::string& b) {
      return a.size() == b.size() || (IsDigit(a[0]) && IsDigit(b[0]));
    };
    std::vector<std::string> first;
    for (const absl::string_view line :
         absl::StrSplit(absl::string_view(row.data(), row.size()), absl::ByAnyChar("\r\n"),
                        absl::SkipEmpty())) {
      std::vector<std::string> cells = SplitRow({line.data(), line.size()}, unquoted);
      if (first.empty()) {
        if (cells.size() < width) return false;
        first = std::move(cells);
      } else if ((cells.size() == width || cells.size() == first.size()) &&
                 (telling == width || alike(first[telling], cells[telling]))) {
        return true;
      }
    }
    return false;
  }

  [[gnu::noinline]] static bool StrayQuote(Problem& problem) {
    return problem.Set("malformed",
                       "A cell starts with a quote, and takes in the rows up to the next one. "
                       "Remove the quote, or quote the cell and write its own quotes as two.");
  }

  [[gnu::noinline]] static bool WrongQuotes(Problem& problem) {
    return problem.Set(
        "malformed",
        "A quoted cell is never closed, or has text after its closing quote. Write a "
        "quote within a cell as two.");
  }

  [[gnu::noinline]] bool WrongWidth(std::string_view record, Problem& problem) const {
    const size_t cells = SplitRow(record, dialect_).size();
    if (cells == 0) return WrongQuotes(problem);
    if (cells == 1 && record.find(DefaultSeparator(InputFormat::kHive)) != std::string_view::npos) {
      return problem.Set("malformed", R"(The row looks like Hive text. Set its format to "hive".)");
    }
    const size_t columns = dialect_.columns.size();
    return problem.Set(
        "malformed",
        fmt::format(
            "The row has {} cell{} for {} columns. {}", cells, cells == 1 ? "" : "s", columns,
            cells < columns ? "It may have been cut short." : "A cell may hold the separator."));
  }

  Dialect dialect_;
  RoleSet textual_;  // Where a point is no decimal mark.
  std::array<std::string, kRoles> unquoted_;
};

}  // namespace

char DefaultSeparator(InputFormat format) {
  if (format == InputFormat::kHive) return '\x01';
  return format == InputFormat::kTsv ? '\t' : ',';
}

const char* FindClosingQuote(const char* in, const char* end) {
  for (;; in += 2) {
    in = std::find(in, end, '"');
    if (end - in < 2 || in[1] != '"') return in;
  }
}

std::vector<std::string> SplitRow(std::string_view row, const Dialect& dialect) {
  std::vector<std::string> texts;
  for (Cells cells(row, dialect); !cells.done() && texts.size() <= kMaxColumns;) {
    std::string_view text;
    bool quoted = false;
    if (!cells.Take(text, quoted)) return {};
    texts.push_back(quoted ? Unquote(Trim(text)) : std::string(Trim(text)));
  }
  return texts;
}

ColumnRoles MatchColumns(const Stream& stream, const std::vector<std::string>& names) {
  ColumnRoles match;
  for (const std::string& name : names) {
    const std::string folded = Folded(name);
    RoleSet roles = stream.RolesOf(name, folded);
    ForEachRole(roles, [&](Role role) {
      const std::string& exact = stream.FieldFor(role);
      if (name != exact && std::ranges::count(names, exact) > 0) roles &= ~Only(role);
    });
    match.doubled |= match.found & roles;
    match.found |= roles;
    match.columns.push_back(roles);
  }
  while (!match.columns.empty() && names[match.columns.size() - 1].empty())
    match.columns.pop_back();
  return match;
}

std::vector<RoleSet> RequireColumns(const Stream& stream, const std::vector<std::string>& names,
                                    std::string_view place) {
  if (names.size() > kMaxColumns) {
    throw UsageError("{} has over {} columns, the limit. Drop some that are not read.", place,
                     kMaxColumns);
  }
  ColumnRoles match = MatchColumns(stream, names);
  if (const RoleSet missing = stream.required() & ~match.found) {
    stream.FailForMissing(place, missing, names);
  }
  if (match.doubled != 0) {
    const auto role = static_cast<Role>(std::countr_zero(match.doubled));
    throw UsageError("{} has two columns that match {} ({}). Rename one.", place,
                     Quoted(stream.FieldFor(role)), stream.OptionFor(role));
  }
  return std::move(match.columns);
}

std::vector<RoleSet> ListedColumns(const Stream& stream) {
  return RequireColumns(stream, stream.options().columns, fmt::format("{}.columns", stream.name()));
}

std::unique_ptr<Decoder> MakeDelimitedDecoder(const Stream& stream, const Dialect& dialect) {
  return std::make_unique<DelimitedDecoder>(stream, dialect);
}

}  // namespace tiermix::ingest
