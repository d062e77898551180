#include "ingest/table_choice.h"

#include <fmt/core.h>
#include <fnmatch.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <initializer_list>
#include <utility>

#include "ingest/bookmark_keys.h"
#include "ingest/text.h"
#include "tiermix/bookmarks.pb.h"

namespace tiermix::ingest {
namespace {

std::string Dotted(std::initializer_list<std::string_view> parts) {
  std::string dotted;
  for (const std::string_view part : parts) {
    if (!part.empty()) dotted.append(dotted.empty() ? "" : ".").append(part);
  }
  return dotted;
}

// A pattern with no dot is about the table alone, or "orders*" would take in "orders_db.carts".
bool Matches(const std::string& pattern, const TableName& name) {
  const auto matches = [&](std::initializer_list<std::string_view> parts) {
    return fnmatch(pattern.c_str(), Dotted(parts).c_str(), 0) == 0;
  };
  return matches({name.table}) ||
         (pattern.find('.') != std::string::npos &&
          (matches({name.database, name.table}) || matches({name.schema, name.table}) ||
           matches({name.database, name.schema, name.table})));
}

}  // namespace

TableChoice::TableChoice(const Stream& stream)
    : stream_(stream), changes_(stream.options().has_changes()) {}

TableChoice::Verdict TableChoice::Judge(const TableName& name) const {
  if (name.table.empty()) return Verdict::kFollowed;
  const std::vector<std::string>& patterns = stream_.options().tables;
  if (!patterns.empty()) {
    const bool wanted =
        std::ranges::any_of(patterns, [&](const auto& pattern) { return Matches(pattern, name); });
    return wanted ? Verdict::kFollowed : Verdict::kPassedOver;
  }
  const auto agree = [](std::string_view a, std::string_view b) {
    return a.empty() || b.empty() || a == b;
  };
  const bool same =
      agree(name.table, table_) && agree(name.database, database_) && agree(name.schema, schema_);
  return same ? Verdict::kFollowed : Verdict::kSecond;
}

void TableChoice::Settle(const TableName& name, std::optional<RoleSet> columns) {
  columns_ = columns;
  if (has_first() || name.table.empty()) return;
  database_ = name.database;
  schema_ = name.schema;
  table_ = name.table;
  changed_ = true;
  RefuseOwnChoice();
}

// Each task has its own partitions, and so its own first row.
void TableChoice::RefuseOwnChoice() const {
  if (!stream_.split() || !changes_ || !has_first() || !stream_.options().tables.empty()) return;
  throw UsageError(
      "kafka:{0} has rows of {1}, and trades.table is not set, so each of the job's tasks could "
      "follow another table. Set trades.table to the tables that hold the trades, such as {1}.",
      topic_, Describe(first()));
}

void TableChoice::set_shared() { changed_ |= !std::exchange(shared_, true); }

void TableChoice::WarnIfNoneMatched() {
  if (!shared_ || has_first() || std::exchange(warned_, true)) return;
  spdlog::warn("Every row so far is from a table that {}.table does not match. Its case matters.",
               stream_.name());
}

void TableChoice::Restore(std::string_view topic, const Bookmarks& stored) {
  topic_ = topic;
  key_ = fmt::format("{}{}/{}", kTableKeys, stream_.name(), topic);
  const auto tables = StoredBookmark<proto::TopicTables>(stored, key_);
  database_ = tables.first_database();
  schema_ = tables.first_schema();
  table_ = tables.first_table();
  shared_ = tables.shared();
  RefuseOwnChoice();
}

void TableChoice::TakeBookmarks(Bookmarks& changes) {
  if (!std::exchange(changed_, false)) return;
  proto::TopicTables tables;
  tables.set_first_database(database_);
  tables.set_first_schema(schema_);
  tables.set_first_table(table_);
  tables.set_shared(shared_);
  changes[key_] = tables.SerializeAsString();
}

std::string Describe(const TableName& name) {
  return Quoted(Dotted({name.database, name.schema, name.table}));
}

}  // namespace tiermix::ingest
