#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/clock.h"
#include "ingest/field.h"
#include "ingest/options.h"
#include "model/calendar.h"
#include "model/table_shape.h"

namespace tiermix::ingest {

enum class StreamKind : uint8_t { kTrades, kSellers };
enum class Carrier : uint8_t { kFiles, kTopics };

// The trade times that count: `from` and later, short of `until`.
struct TimeCut {
  Instant from = Instant::min();
  Instant until = Instant::max();
};

// Appends a field's name without what matching ignores: case, spaces, '-' and '_'.
void AppendFolded(std::string_view name, std::string& out);
std::string Folded(std::string_view name);

// The settings by which the trades, or the sellers, are read from files or from topics. Immutable,
// and shared by all threads.
class Stream {
 public:
  // Throws UsageError for a setting that cannot be used.
  Stream(StreamKind kind, Carrier carrier, const IngestOptions& ingest, const TableShape& shape,
         TimeCut cut = {});

  bool trades() const { return kind_ == StreamKind::kTrades; }
  std::string_view name() const { return trades() ? "trades" : "sellers"; }

  const StreamOptions& options() const { return options_; }
  const RegistryOptions& registry() const { return registry_; }
  const Calendar& calendar() const { return calendar_; }
  const Levels& levels() const { return levels_; }
  int amount_scale() const { return amount_scale_; }
  char decimal_mark() const { return options_.decimal_mark.c_str()[0]; }
  std::optional<Day> as_of() const { return as_of_; }
  TimeCut cut() const { return cut_; }
  // Other tasks read its other partitions.
  bool split() const { return split_; }

  // Every role played is below this.
  size_t role_count() const { return kFirstExtra + id_parts() + filters(); }
  size_t id_parts() const { return options_.fields.id.size(); }
  size_t filters() const { return options_.where.size(); }
  static Role IdRole(size_t part) { return static_cast<Role>(kFirstExtra + part); }
  // In the order of `options().where`.
  Role FilterRole(size_t filter) const { return IdRole(id_parts() + filter); }
  // The roles that say which trade or seller a record is about.
  RoleSet identity() const { return identity_; }

  // The roles that a source must have a field for, in each record or column.
  RoleSet required() const { return required_; }
  // The roles that a Kafka record's key plays, and its timestamp.
  RoleSet from_key() const { return from_key_; }
  RoleSet from_timestamp() const { return from_timestamp_; }
  // The roles that a change event's database plays, and its table.
  RoleSet from_database() const { return from_database_; }
  RoleSet from_table() const { return from_table_; }

  // The roles of the field called `name`, which AppendFolded turns into `folded`.
  RoleSet RolesOf(std::string_view name, std::string_view folded) const;
  // True if a wanted field's folded name starts with `prefix`.
  bool WantsInside(std::string_view prefix) const;

  // As the user wrote it, or empty if the role is not played.
  const std::string& FieldFor(Role role) const { return names_[role]; }
  // Such as "trades.fields.buyer".
  std::string OptionFor(Role role) const;

  // Throws UsageError: `place` has only the fields `found`, and none for `missing`.
  [[noreturn]] void FailForMissing(std::string_view place, RoleSet missing,
                                   const std::vector<std::string>& found,
                                   std::string_view advice = "") const;

 private:
  void Assign(Role role, const FieldName& field, bool needed, Carrier carrier);
  void AssignExtras(Carrier carrier);
  void CheckSpellings() const;

  StreamKind kind_;
  StreamOptions options_;
  RegistryOptions registry_;
  Calendar calendar_;
  Levels levels_;
  int amount_scale_;
  std::optional<Day> as_of_;
  TimeCut cut_;
  bool split_;
  std::array<std::string, kRoles> names_;
  std::array<std::string, kRoles> folded_;
  RoleSet required_ = 0;
  RoleSet from_key_ = 0;
  RoleSet from_timestamp_ = 0;
  RoleSet from_database_ = 0;
  RoleSet from_table_ = 0;
  RoleSet identity_ = 0;
};

}  // namespace tiermix::ingest
