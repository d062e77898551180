#include "ingest/hive_partition.h"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/match.h>

#include <algorithm>
#include <filesystem>
#include <optional>

#include "ingest/delimited.h"

namespace tiermix::ingest {
namespace {

// Hive writes a colon as %3A. A control character stays so, as it could end the cell or the row.
std::string CellOf(const std::string& value) {
  if (value == "__HIVE_DEFAULT_PARTITION__") return "\\N";
  std::string cell;
  for (size_t i = 0; i < value.size(); ++i) {
    const bool escape = value[i] == '%' && i + 2 < value.size() && value[i + 1] >= '2' &&
                        absl::ascii_isxdigit(value[i + 1]) && absl::ascii_isxdigit(value[i + 2]);
    cell += escape ? absl::HexStringToBytes(value.substr(i + 1, 2)) : value.substr(i, 1);
    if (escape) i += 2;
  }
  return cell;
}

std::optional<std::string> FindCell(const std::filesystem::path& file, const std::string& column) {
  std::optional<std::string> innermost;
  for (const std::filesystem::path& folder : file.parent_path()) {
    if (absl::StartsWithIgnoreCase(folder.native(), column + '=')) {
      innermost = CellOf(folder.native().substr(column.size() + 1));
    }
  }
  return innermost;
}

}  // namespace

std::vector<std::string> PartitionCells(std::string_view path, std::string_view first_row,
                                        const std::vector<std::string>& columns) {
  const size_t own = std::ranges::count(first_row, DefaultSeparator(InputFormat::kHive)) + 1;
  std::vector<std::string> cells;
  for (size_t i = own; i < columns.size(); ++i) {
    std::optional<std::string> cell = FindCell(path, columns[i]);
    if (!cell) return {};
    cells.push_back(std::move(*cell));
  }
  return cells;
}

}  // namespace tiermix::ingest
