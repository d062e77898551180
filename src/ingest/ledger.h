#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>

#include "ingest/field.h"
#include "ingest/record_file.h"
#include "model/batch.h"

namespace tiermix::ingest {

// A record as this run read it.
struct Sighting {
  uint64_t hash = 0;
  Fate fate = Fate::kCounted;
  uint32_t rows = 0;  // If some of its rows count and others do not, a digest of those that do.

  // Set by Ledger::Note.
  std::optional<Fate> earlier;  // What earlier runs made of it, if any.
  bool other_rows = false;      // Some rows count, and not those that did then.
};

// Which records of which trade files have been counted. A file is known by its records, so its
// name, compression, line ends and header do not matter. Takes one file at a time: Begin, Note for
// each stretch in order, End. Not thread-safe.
class Ledger {
 public:
  // Where trades have ids, files may overlap: a record that comes again adds nothing.
  explicit Ledger(const Bookmarks& stored, bool has_ids = false);
  ~Ledger();

  bool has_trades() const;
  bool empty() const;

  // Returns the file's number of records if every one has been counted; it is then not to be read.
  // Throws UsageError if it is an edited copy of another. Unless the ledger is empty, the file
  // must be one that can be scanned.
  std::optional<uint64_t> Begin(const RecordFile& file);

  // Returns false if all of the records are new. `unfinished_bytes` is the last one's size, if
  // nothing ended it.
  bool Note(std::span<Sighting> records, std::optional<uint32_t> unfinished_bytes);

  void End();

  void TakeBookmarks(Bookmarks& changes);

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace tiermix::ingest
