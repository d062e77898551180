#pragma once

#include <array>
#include <string_view>

#include "ingest/decoded.h"

// What Debezium's messages say in the same way, whether they are JSON or Avro.
namespace tiermix::ingest {

// The router adds this to a key: the topic that the row would have gone to.
inline constexpr std::string_view kRoutingColumn = "__dbz__physicalTableIdentifier";

// What the flattening transform's add.fields brings along: each part of a table's name, under
// either of two columns.
using ColumnNames = std::array<std::string_view, 2>;
inline constexpr ColumnNames kDatabaseColumns = {"__db", "__source_db"};
inline constexpr ColumnNames kSchemaColumns = {"__schema", "__source_schema"};
inline constexpr ColumnNames kTableColumns = {"__table", "__source_table"};

// The table that the routing column names.
TableName RoutedFrom(std::string_view topic);

// What a message that has no row does: a change of schema, whose statement is `ddl`, or another.
Op OpOfNotice(std::string_view ddl, const TableName& table);

}  // namespace tiermix::ingest
