#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tiermix::ingest {

// Hive keeps a partition's columns, which are the table's last, in the names of folders such as
// dt=2026-03-01. Gives the cells of the `columns` that `first_row` of the file at `path` lacks, or
// none unless its folders name them all.
std::vector<std::string> PartitionCells(std::string_view path, std::string_view first_row,
                                        const std::vector<std::string>& columns);

}  // namespace tiermix::ingest
