#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ingest/decoder.h"
#include "ingest/framer.h"
#include "ingest/stream.h"

namespace tiermix::ingest {

// What the start of a file says about the rest.
struct FileHead {
  Dialect dialect;
  Framing framing;
  size_t bytes = 0;    // Before the first record: a byte order mark, a title, the header.
  uint64_t lines = 0;  // Likewise.
  uint64_t title_rows = 0;
  std::string header;              // The row that names the columns, if there is one.
  std::vector<std::string> names;  // Its cells.
  // The cells of a Hive partition's columns, to be put before each row. They are then a part of the
  // record, so the ledger tells two partitions apart even if their files are alike.
  std::string row_prefix;
};

// Reads the start of the file called `name`, whose text is in `encoding`. None if it needs more
// text, which it never does `at_end`. Throws UsageError if the file cannot be read as `stream`
// says: a column is missing, say.
std::optional<FileHead> ReadFileHead(std::string_view text, bool at_end, const std::string& name,
                                     const std::string& encoding, const Stream& stream);

}  // namespace tiermix::ingest
