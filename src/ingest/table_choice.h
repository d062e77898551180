#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "ingest/decoded.h"
#include "ingest/stream.h"
#include "model/batch.h"

namespace tiermix::ingest {

// What a source of change events has shown of its tables. Its first row decides some of this, so
// until `settled`, the source decodes on one thread at a time; after that, threads only read it.
// Settle and Restore throw UsageError if one of several tasks would choose a table by itself.
class TableChoice {
 public:
  enum class Verdict : uint8_t {
    kFollowed,
    kPassedOver,  // The `table` patterns do not match it.
    kSecond,      // There are no patterns, and another table came first.
  };

  // `stream` must outlive this.
  explicit TableChoice(const Stream& stream);

  bool settled() const { return !changes_ || columns_.has_value(); }

  // A part that `name` lacks is not held against it.
  Verdict Judge(const TableName& name) const;

  // For each row that is followed, until settled. A deletion's columns say nothing.
  void Settle(const TableName& name, std::optional<RoleSet> columns);

  // The roles that the first row had.
  RoleSet columns() const { return columns_.value_or(0); }
  bool has_first() const { return !table_.empty(); }
  TableName first() const { return {database_, schema_, table_}; }

  // The source has had rows of a table that is not followed. Set only between batches.
  bool shared() const { return shared_; }
  void set_shared();

  // Call once the source has been read as far as it goes. It warns only once.
  void WarnIfNoneMatched();

  // For a topic, whose first table must outlast a restart.
  void Restore(std::string_view topic, const Bookmarks& stored);
  void TakeBookmarks(Bookmarks& changes);

 private:
  void RefuseOwnChoice() const;

  const Stream& stream_;
  bool changes_;
  std::optional<RoleSet> columns_;
  std::string database_;
  std::string schema_;
  std::string table_;
  bool shared_ = false;
  std::string topic_;
  std::string key_;
  bool changed_ = false;
  bool warned_ = false;
};

// "shop.orders", fit for a message.
std::string Describe(const TableName& name);

}  // namespace tiermix::ingest
