#include "ingest/change_rules.h"

#include <fmt/core.h>

#include <optional>

#include "base/errors.h"
#include "ingest/text.h"

namespace tiermix::ingest {
namespace {

using Kind = Field::Kind;

constexpr std::string_view kTruncated = "truncated";

Fate Reject(Problem& problem, std::string_view reason, std::string message) {
  problem.Set(reason, std::move(message));
  return Fate::kRejected;
}

// A quick test, which may take two spellings of one id for two ids.
bool Differ(const Field& a, const Field& b) {
  return a.text != b.text || (a.text.empty() && a.number != b.number);
}

}  // namespace

Fate ChangeRules::Apply(Decoded& event, Chunk& chunk, Problem& problem) {
  if (event.op == Op::kNothing || event.op == Op::kTombstone) return Fate::kLeftOut;
  if (event.op == Op::kTruncate || event.op == Op::kDrop) return ApplyTruncation(event, problem);

  if (event.table.table.empty() && !stream_.options().tables.empty()) {
    return Reject(problem, "missing_field",
                  fmt::format("The record does not name its table, so {0}.table cannot pick it. "
                              "Have the table added to each record, or remove {0}.table.",
                              stream_.name()));
  }
  if (const Verdict verdict = Judge(event.table); verdict != Verdict::kFollowed) {
    shared_ = true;
    if (verdict == Verdict::kPassedOver) return Fate::kLeftOut;
    return Reject(problem, "other_table",
                  fmt::format("The row is from {}, and the first was from {}. Set {}.table to the "
                              "tables that hold the {}.",
                              Describe(event.table), Describe(tables_.first()), stream_.name(),
                              stream_.name()));
  }
  if (!tables_.settled()) {
    const bool has_columns = event.op != Op::kDelete;
    tables_.Settle(event.table, has_columns ? std::optional(event.Present()) : std::nullopt);
  }
  if (event.op != Op::kPlain) return ApplyRows(event, chunk, problem);
  SetTableFields(event.table, event.fields);
  return builder_.Add(event.fields, {.untyped = event.untyped}, chunk, problem);
}

Fate ChangeRules::ApplyRows(Decoded& event, Chunk& chunk, Problem& problem) {
  const std::span<RowChange> rows = event.rows();
  if (rows.size() == 1) return ApplyRow(event, rows[0], chunk, problem);
  if (rows.empty()) {
    return Reject(problem, "malformed",
                  "The event changes a table but has no rows. MySQL needs binlog_format=ROW.");
  }
  size_t rejected = 0;
  bool counted = true;  // Or else the ledger would pass over a row that a later run lets in.
  Problem later;
  for (size_t i = 0; i < rows.size(); ++i) {
    const Fate fate = ApplyRow(event, rows[i], chunk, rejected == 0 ? problem : later);
    counted &= fate == Fate::kCounted;
    if (fate == Fate::kRejected && rejected++ == 0) {
      problem.message = fmt::format("Row {} of {}: {}", i + 1, rows.size(), problem.message);
    }
  }
  if (rejected == 0) return counted ? Fate::kCounted : Fate::kLeftOut;
  if (rejected > 1) problem.message += fmt::format(" In all, {} rows are bad.", rejected);
  if (rejected < rows.size()) problem.message += " The other rows were applied.";
  return Fate::kRejected;
}

Fate ChangeRules::ApplyRow(const Decoded& event, RowChange& row, Chunk& chunk, Problem& problem) {
  RowMeaning meaning{
      .deleted = event.op == Op::kDelete, .untyped = event.untyped, .enveloped = true};
  Fields& fields = meaning.deleted ? row.before : row.after;
  SetTableFields(event.table, fields);
  if (event.op == Op::kUpdate) {
    meaning.partial = true;
    meaning.columns = tables_.columns();
    if (MergeKeys(row)) meaning.former = &row.before;
  }
  return builder_.Add(fields, meaning, chunk, problem);
}

// Each image may leave out a part of the key that did not change. True if one may have.
bool ChangeRules::MergeKeys(RowChange& row) const {
  bool changed = false;
  ForEachRole(stream_.identity(), [&](Role role) {
    Field& before = row.before[role];
    Field& after = row.after[role];
    if (before.empty() || before.unavailable()) {
      before = after;
    } else if (after.kind == Kind::kAbsent || after.unavailable()) {
      after = before;
    } else {
      changed |= Differ(before, after);
    }
  });
  return changed;
}

Fate ChangeRules::ApplyTruncation(const Decoded& event, Problem& problem) {
  const bool dropped = event.op == Op::kDrop;
  // Tables are dropped all the time, so that matters only for one that is known to be followed.
  const bool known = !event.table.table.empty() && tables_.has_first();
  if (stream_.options().ignore_truncation || Judge(event.table) != Verdict::kFollowed ||
      (dropped && !known)) {
    return Fate::kLeftOut;
  }
  return Reject(
      problem, kTruncated,
      fmt::format(
          "The table {}was {}, and the stream does not say which {} went. The rows would be "
          "wrong, so tiermix stops. Rebuild under a new name (--set name=...) and a new "
          "--state, from a fresh snapshot of the table; or, if what it held should go on "
          "counting, set {}.on_truncate to \"ignore\".",
          event.table.table.empty() ? "" : Describe(event.table) + ' ',
          dropped ? "dropped" : "truncated", stream_.name(), stream_.name()));
}

// Debezium sends a deletion ahead of each tombstone, so to pass over one in doubt loses nothing.
Fate ChangeRules::ApplyTombstone(DecodedKey& key, Chunk& chunk, Problem& problem) {
  const bool names_table = !key.table.table.empty();
  if (names_table ? Judge(key.table) != Verdict::kFollowed : shared_) return Fate::kLeftOut;
  const RoleSet from_name = stream_.identity() & (stream_.from_database() | stream_.from_table());
  if ((from_name & stream_.from_table()) != 0 && !names_table) return Fate::kLeftOut;
  if ((from_name & stream_.from_database()) != 0 && key.table.database.empty()) {
    return Fate::kLeftOut;
  }
  SetTableFields(key.table, key.fields);

  // A change event's key has the row's own columns, so one under another name is another column.
  const RoleSet from_key = stream_.identity() & ~from_name;
  const bool by_name = key.has_columns && stream_.options().has_changes();
  bool found = true;
  ForEachRole(from_key, [&](Role role) {
    if (key.fields[role].kind != Kind::kAbsent) return;
    const bool whole = (stream_.from_key() & Only(role)) != 0;
    found &= whole || (std::has_single_bit(from_key) && !by_name);
    key.fields[role] = key.whole;
  });
  if (!found) {
    return Reject(problem, "missing_field",
                  fmt::format("The tombstone's key does not hold {}. Key the topic by that.",
                              stream_.OptionFor(stream_.trades() ? kFirstExtra : kSeller)));
  }
  return builder_.Add(key.fields, {.deleted = true}, chunk, problem);
}

ChangeRules::Verdict ChangeRules::Judge(const TableName& name) {
  constexpr size_t kMaxRemembered = 4096;
  constexpr size_t kMaxNameBytes = 512;
  if (stream_.options().tables.empty()) return tables_.Judge(name);
  name_.assign(name.table).append(1, '\0').append(name.schema).append(1, '\0');
  name_.append(name.database);
  if (const auto found = matched_.find(name_); found != matched_.end()) return found->second;
  if (name_.size() > kMaxNameBytes) return tables_.Judge(name);
  if (matched_.size() == kMaxRemembered) matched_.clear();
  return matched_[name_] = tables_.Judge(name);
}

void ChangeRules::SetTableFields(const TableName& name, Fields& fields) {
  ForEachRole(stream_.from_table(), [&](Role role) { fields[role] = Field::Text(name.table); });
  ForEachRole(stream_.from_database(), [&](Role role) {
    // PostgreSQL's tenants and shards are as often schemas as databases.
    database_.assign(name.database);
    if (!name.schema.empty()) database_.append(1, '.').append(name.schema);
    fields[role] = Field::Text(database_);
  });
}

void StopIfTruncated(const Rejected& rejected) {
  if (rejected.reason == kTruncated) throw Failure("{}: {}", rejected.position, rejected.message);
}

}  // namespace tiermix::ingest
