#include <optional>
#include <utility>

#include "ingest/change_decoders.h"
#include "ingest/connect_schema.h"
#include "ingest/debezium.h"
#include "ingest/json_cursor.h"
#include "ingest/json_decoder.h"
#include "ingest/json_layout.h"

namespace tiermix::ingest {
namespace {

using Kind = Field::Kind;

// Reads the table's name from an event's `source`, a dozen scalars that keep their layout.
class SourceReader {
 public:
  bool Take(JsonCursor& cursor, TableName& name) {
    ClearFields(fields_, kFirstExtra);
    if (const char* const stop = layout_.MatchStart(cursor.rest(), fields_)) {
      cursor.MoveTo(stop);
    } else if (!Learn(cursor)) {
      return false;
    }
    name = {TextOf(kDatabase), TextOf(kSchema), TextOf(kTable)};
    return true;
  }

 private:
  // A layout knows places by role, so these borrow the first three.
  enum Part : uint8_t { kDatabase, kSchema, kTable };

  static RoleSet PartsOf(std::string_view name) {
    if (name == "db" || name == "keyspace") return 1U << kDatabase;
    if (name == "schema") return 1U << kSchema;
    return name == "table" || name == "collection" ? 1U << kTable : 0;
  }

  [[gnu::noinline]] bool Learn(JsonCursor& cursor) {
    ClearFields(fields_, kFirstExtra);
    JsonCursor whole = cursor;
    Field source;
    if (!whole.TakeValue(source)) return false;
    layout_.Start(source.text);
    const bool valid = cursor.ForEachMember([&](std::string_view name) {
      Field field;
      cursor.Peek();
      const char* const begin = cursor.rest().begin();
      if (!cursor.TakeValue(field)) return false;
      layout_.Add({begin, cursor.rest().begin()}, PartsOf(name));
      ForEachRole(PartsOf(name), [&](Role part) { fields_[part] = field; });
      return true;
    });
    if (valid) layout_.Finish();
    return valid;
  }

  std::string_view TextOf(Part part) const {
    return fields_[part].kind == Kind::kText ? fields_[part].text : std::string_view();
  }

  JsonLayout layout_;
  Fields fields_;
};

// What the members of a message, or of its payload, show it to be.
struct Members {
  bool envelope() const { return op && (images || source || others == 0); }

  // A heartbeat, a transaction's marker or a change of schema.
  bool notice() const {
    const bool marker = status == "BEGIN" || status == "END";
    return ddl ? source || tells_database : others == 0 && (marker || (stamped && !row_like));
  }

  std::optional<std::string_view> op;
  std::optional<std::string_view> ddl;
  std::string_view status;
  bool images = false;
  bool source = false;
  bool stamped = false;
  bool tells_database = false;
  bool row_like = false;  // It has what a marker has, and so might a row.
  int others = 0;
};

class DebeziumDecoder : public Decoder {
 public:
  explicit DebeziumDecoder(const Stream& stream)
      : stream_(stream), images_(stream), flat_(stream), schemas_(stream) {}

  bool Decode(std::string_view record, Decoded& decoded, Problem& problem) override {
    arena_.Clear();
    problem.reason = {};
    JsonCursor cursor(record, arena_);
    std::string_view schema;
    JsonCursor unwrapped = cursor;
    bool valid = TakeWrapped(unwrapped, schema, decoded, problem) && unwrapped.AtEnd();
    if (!valid && problem.reason.empty()) {
      decoded.Clear();
      schema = {};
      valid = TakeEvent(cursor, decoded, problem) && cursor.AtEnd();
    }
    if (!valid) return problem.reason.empty() && ExplainMalformedJson(stream_, record, problem);

    const ConnectSchema* const types = schema.starts_with('{') ? &schemas_.Find(schema) : nullptr;
    decoded.untyped = types == nullptr;
    if (decoded.op == Op::kPlain) Interpret(types, decoded.fields);
    for (RowChange& row : decoded.rows()) {
      Interpret(types, row.before);
      Interpret(types, row.after);
    }
    return true;
  }

 private:
  // {"schema":...,"payload":...}. Anything else fails at its first other member.
  bool TakeWrapped(JsonCursor& cursor, std::string_view& schema, Decoded& decoded,
                   Problem& problem) {
    bool has_payload = false;
    return cursor.ForEachMember([&](std::string_view name) {
      if (name == "schema") return schema_texts_.Take(cursor, schema);
      return name == "payload" && !std::exchange(has_payload, true) &&
             TakeEvent(cursor, decoded, problem);
    }) && has_payload;
  }

  bool TakeEvent(JsonCursor& cursor, Decoded& decoded, Problem& problem) {
    if (cursor.Peek() == 'n') {
      decoded.op = Op::kTombstone;
      return cursor.SkipValue();
    }
    if (plainly_flat_) {
      if (flat_.TakeKnown(cursor, decoded.fields)) return true;
      plainly_flat_ = false;
    }
    const JsonCursor start = cursor;
    Members members;
    RowChange& row = decoded.AddRow();
    if (!cursor.ForEachMember([&](std::string_view name) {
          return TakeMember(name, cursor, members, row, decoded.table, problem);
        })) {
      return false;
    }
    if (members.envelope()) return ReadDebeziumOp(*members.op, decoded.op, problem);

    const TableName table = decoded.table;
    decoded.Clear();
    decoded.table = table;
    if (members.notice()) {
      decoded.op = OpOfNotice(members.ddl.value_or(""), table);
      return true;
    }
    names_tables_ |= !table.table.empty();
    plainly_flat_ = !names_tables_;
    cursor = start;
    return flat_.Take(cursor, decoded.fields, problem);
  }

  bool TakeMember(std::string_view name, JsonCursor& cursor, Members& members, RowChange& row,
                  TableName& table, Problem& problem) {
    const char first = cursor.Peek();
    if ((name == "before" || name == "after") && (first == '{' || first == 'n')) {
      members.images = true;
      if (first == 'n') return cursor.SkipValue();
      return images_.Take(cursor, name == "after" ? row.after : row.before, problem);
    }
    if (name == "source" && first == '{') {
      members.source = true;
      return source_.Take(cursor, table);
    }
    if (name == "op") return cursor.TakeText(members.op.emplace());
    if (name == "ts_ms" || name == "ts_us" || name == "ts_ns") {
      members.stamped = true;
    } else if (name == "ddl") {
      return cursor.TakeText(members.ddl.emplace());
    } else if (name == "status" || name == "id" || name == "event_count" ||
               name == "data_collections") {
      members.row_like = true;
      if (name == "status") return cursor.TakeText(members.status);
    } else if (name != "transaction") {
      ++members.others;
      members.tells_database |= name == "databaseName";
      const auto among = [&](const ColumnNames& names) {
        return name == names[0] || name == names[1];
      };
      if (among(kDatabaseColumns)) return cursor.TakeText(table.database);
      if (among(kSchemaColumns)) return cursor.TakeText(table.schema);
      if (among(kTableColumns)) return cursor.TakeText(table.table);
    }
    return cursor.SkipValue();
  }

  void Interpret(const ConnectSchema* types, Fields& fields) {
    if (types != nullptr) types->Apply(fields, arena_);
    for (size_t role = 0; role < stream_.role_count(); ++role) {
      if (fields[role].kind == Kind::kOther) DecodeVariableDecimal(fields[role], arena_);
    }
  }

  const Stream& stream_;
  JsonRowReader images_;
  JsonRowReader flat_;
  SourceReader source_;
  RepeatedJson schema_texts_;
  ConnectSchemas schemas_;
  Arena arena_;
  // The last event was flattened, so the next is likely laid out as one that `flat_` has read.
  bool plainly_flat_ = false;
  bool names_tables_ = false;  // Some flattened event did, which `flat_` alone would miss.
};

}  // namespace

std::unique_ptr<Decoder> MakeDebeziumJsonDecoder(const Stream& stream) {
  return std::make_unique<DebeziumDecoder>(stream);
}

std::vector<std::string> ChangeFieldNames(std::string_view record) {
  Arena arena;
  JsonCursor cursor(record, arena);
  Field inner;
  cursor.ForEachMember([&](std::string_view name) {
    const bool holds_row = name == "payload" || name == "after" || name == "data";
    if (!holds_row) return cursor.SkipValue();
    if (cursor.Peek() != '[') return cursor.TakeValue(inner);
    return cursor.ForEachElement([&] { return cursor.TakeValue(inner); });
  });
  return inner.kind == Kind::kOther ? ChangeFieldNames(inner.text) : JsonFieldNames(record);
}

}  // namespace tiermix::ingest
