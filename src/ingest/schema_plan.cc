#include "ingest/schema_plan.h"

#include <algorithm>
#include <map>
#include <string>
#include <utility>

#include "base/errors.h"
#include "ingest/debezium.h"
#include "ingest/text.h"

namespace tiermix::ingest {
namespace {

using schema::kNoSlot;
using schema::Meaning;
using schema::Member;
using schema::SlotIndex;
using schema::Step;
using schema::Type;
using schema::Wire;

// Unions and oneofs multiply the ways to a field.
constexpr size_t kMaxSlots = 4096;
constexpr size_t kMaxSteps = size_t{1} << 20;

// Of two fields that match a name, the closer has the role.
enum class Match : uint8_t { kNone, kAlias, kFolded, kExact };
using Matches = std::array<Match, kRoles>;

// The names that are sought in one image, and the picks that have a claim to them.
class Search {
 public:
  Search(Image& image, const Stream& stream) : image_(image), stream_(stream) {}

  void MatchName(const std::string& path, bool alias, Matches& matches) const {
    ForEachRole(stream_.RolesOf(path, Folded(path)), [&](Role role) {
      const Match own = path == stream_.FieldFor(role) ? Match::kExact : Match::kFolded;
      matches[role] = std::max(matches[role], alias ? Match::kAlias : own);
    });
  }

  bool WantsInside(const std::string& prefix) const { return stream_.WantsInside(Folded(prefix)); }

  // Claims with one `owner` are alternatives: a union's branches, or the fields of a oneof.
  void Claim(const Pick& pick, const Matches& matches, const std::string& owner) {
    claims_.push_back({pick, matches, owner});
  }

  void Settle(std::string_view place) {
    for (size_t role = 0; role < kRoles && !claims_.empty(); ++role) {
      const auto closeness = [&](const Claimant& claim) { return claim.matches[role]; };
      const Claimant& best = *std::ranges::max_element(claims_, {}, closeness);
      for (Claimant& claim : claims_) {
        if (closeness(claim) == Match::kNone) continue;
        if (claim.owner == best.owner) {
          claim.pick.roles |= Only(static_cast<Role>(role));
        } else if (closeness(claim) == closeness(best)) {
          throw UsageError("{} has both {} and {}. Set {} to the one that is meant.", place,
                           Quoted(best.owner), Quoted(claim.owner),
                           stream_.OptionFor(static_cast<Role>(role)));
        }
      }
    }
    for (const Claimant& claim : claims_) {
      image_.roles |= claim.pick.roles;
      if (claim.pick.roles != 0 && claim.pick.meaning != Meaning::kNull) {
        image_.picks.push_back(claim.pick);
      }
    }
  }

  Image& image() { return image_; }

 private:
  struct Claimant {
    Pick pick;
    Matches matches;
    std::string owner;
  };

  Image& image_;
  const Stream& stream_;
  std::vector<Claimant> claims_;
};

// Where a value is in a record, and what is wanted of it.
struct Site {
  bool matched() const { return labels != 0 || std::ranges::max(matches) != Match::kNone; }
  bool wanted() const { return matched() || inside || is_part; }

  Search* search = nullptr;  // Null outside any row.
  std::string owner;
  std::optional<std::string> inside;  // If wanted fields are in it, how their names start.
  Matches matches{};
  RoleSet labels = 0;
  bool is_part = false;  // Of a value that is made of several.
  const Member* member = nullptr;
  SlotIndex parent = kNoSlot;
};

const Member* FindMember(const Type& type, std::string_view name) {
  const auto found = std::ranges::find(type.members, name, &Member::name);
  return found == type.members.end() ? nullptr : &*found;
}

bool IsEnvelope(const Type& type) {
  return FindMember(type, "op") != nullptr && FindMember(type, "after") != nullptr;
}

// By a field's exact path, or "" for the record itself.
using Labels = std::map<std::string, Role>;

Labels KeyLabels(const Type& type) {
  std::vector<std::string> columns;
  for (const Member& member : type.members) {
    if (member.name != kRoutingColumn) columns.push_back(member.name);
  }
  const bool one_column = HasColumns(type) && columns.size() == 1;
  return {{one_column ? columns.front() : "", kWholeKeyLabel},
          {std::string(kRoutingColumn), kRouteLabel}};
}

Labels DebeziumLabels(SchemaPlan::Shape shape) {
  if (shape != SchemaPlan::Shape::kRow) {
    return {{"op", kOpLabel},
            {"ddl", kDdlLabel},
            {"source.db", kDatabaseLabel},
            {"source.keyspace", kDatabaseLabel},
            {"source.schema", kSchemaLabel},
            {"source.table", kTableLabel}};
  }
  Labels labels;
  for (const std::string_view name : kDatabaseColumns) labels.emplace(name, kDatabaseLabel);
  for (const std::string_view name : kSchemaColumns) labels.emplace(name, kSchemaLabel);
  for (const std::string_view name : kTableColumns) labels.emplace(name, kTableLabel);
  return labels;
}

SchemaPlan::Shape DebeziumShape(const Type& type) {
  using enum SchemaPlan::Shape;
  if (IsEnvelope(type)) return kEnvelope;
  return type.name.starts_with("io.debezium.connector.") ? kNotice : kRow;
}

class Compiler {
 public:
  Compiler(SchemaPlan& plan, const Stream& stream, Labels labels, std::string_view place)
      : plan_(plan),
        debezium_(stream.options().format == InputFormat::kDebezium),
        labels_(std::move(labels)),
        place_(place),
        before_(plan.before, stream),
        row_(plan.row, stream) {}

  void Run(const Type& type) {
    if (plan_.shape == SchemaPlan::Shape::kEnvelope) {
      images_ = {{FindMember(Unwrapped(type), "before"), &before_},
                 {FindMember(Unwrapped(type), "after"), &row_}};
    }
    Search* const search = plan_.shape == SchemaPlan::Shape::kRow ? &row_ : nullptr;
    plan_.root = Compile(type, {.search = search, .inside = "", .labels = LabelsOf("")});
    before_.Settle(place_);
    row_.Settle(place_);
  }

 private:
  bool avro() const { return plan_.skips.has_value(); }

  RoleSet LabelsOf(const std::string& path) const {
    const auto found = labels_.find(path);
    return found == labels_.end() ? 0 : Only(found->second);
  }

  bool HasLabelInside(const std::string& prefix) const {
    const auto next = labels_.lower_bound(prefix);
    return next != labels_.end() && next->first.starts_with(prefix);
  }

  Step Compile(const Type& type, const Site& site) {
    if (plan_.slots > kMaxSlots || ++compiled_ > kMaxSteps) {
      throw UsageError("{} has over {} ways to the fields that are wanted, the limit.", place_,
                       kMaxSlots);
    }
    Step step = avro() ? (*plan_.skips)(type) : Step{type.wire};
    if (!site.wanted()) return step;
    if (type.meaning == Meaning::kUndefined) {
      throw UsageError(
          "{} does not define {}, the type of {}. Put the file that does where its import says, "
          "or use a descriptor set made with --include_imports.",
          place_, Printable(type.name), Quoted(site.owner));
    }
    if (type.wire == Wire::kUnion) {
      std::vector<Step>& branches = plan_.steps.emplace_back();
      for (const Member& branch : type.members) branches.push_back(Compile(*branch.type, site));
      step.inner = branches;
      return step;
    }
    step.slot = static_cast<SlotIndex>(plan_.slots++);
    Pick pick{.meaning = type.meaning, .present = step.slot, .parts = {step.slot}, .type = &type};
    if (type.wire == Wire::kRecord) {
      if (site.search != nullptr && site.inside == "") site.search->image().present = step.slot;
      const std::vector<SlotIndex> slots = CompileMembers(type, site, step);
      for (size_t i = 0; i < type.parts.size(); ++i) pick.parts[i] = slots[type.parts[i]];
    }
    if (site.matched()) Claim(pick, site);
    return step;
  }

  void Claim(Pick pick, const Site& site) {
    const Type& type = *pick.type;
    if (type.meaning == Meaning::kWrapper) pick.meaning = type.members[0].type->meaning;
    if (pick.meaning == Meaning::kConnectTime) {
      pick.meaning = debezium_ ? Meaning::kLocalTime : Meaning::kZonedTime;
    }
    if (pick.meaning == Meaning::kBinary && !debezium_) pick.meaning = Meaning::kText;
    pick.constant = {Field::Kind::kOther, type.wire == Wire::kRecord  ? "{...}"
                                          : type.wire == Wire::kBytes ? "bytes"
                                                                      : "[...]"};
    if (const Member* member = site.member) {
      // A time of zero is a writer's way to say none, and would lose to any other.
      if (member->zero_if_unset && site.matches[kTime] == Match::kNone) pick.present = site.parent;
      if (!member->default_text.empty() && member->oneof < 0) {
        const bool number = type.meaning >= Meaning::kSigned && type.meaning <= Meaning::kDouble;
        const Field::Kind kind = number ? Field::Kind::kLongNumber : Field::Kind::kText;
        Offer({.present = site.parent, .constant = {kind, member->default_text}}, site);
      }
      if (member->scale_member >= 0) {
        pick.meaning = Meaning::kVariableDecimal;
        pick.integer_digits = true;
        pick.parts[1] = scale_slot_;
      }
    }
    Offer(pick, site);
  }

  void Offer(Pick pick, const Site& site) {
    if (site.search != nullptr) site.search->Claim(pick, site.matches, site.owner);
    pick.roles = site.labels;
    plan_.labels.roles |= pick.roles;
    if (pick.roles != 0 && pick.meaning != Meaning::kNull) plan_.labels.picks.push_back(pick);
  }

  Site SiteOf(const Member& member, const Site& outer, SlotIndex parent) const {
    Site site{.search = outer.search, .member = &member, .parent = parent};
    if (!outer.inside) return site;
    if (const auto image = images_.find(&member); image != images_.end() && outer.owner.empty()) {
      return {.search = image->second, .owner = member.name, .inside = ""};
    }
    const std::string prefix = outer.owner.empty() ? "" : outer.owner + '.';
    site.owner = prefix + (member.oneof >= 0 ? member.aliases.front() : member.name);
    site.labels = LabelsOf(prefix + member.name);
    if (outer.search == nullptr) {
      if (HasLabelInside(site.owner + '.')) site.inside = site.owner + '.';
      return site;
    }
    const auto try_name = [&](const std::string& name, bool alias) {
      const std::string path = *outer.inside + name;
      outer.search->MatchName(path, alias, site.matches);
      if (!site.inside && outer.search->WantsInside(path + '.')) site.inside = path + '.';
    };
    try_name(member.name, false);
    for (const std::string& alias : member.aliases) try_name(alias, true);
    return site;
  }

  // Returns each member's slot.
  std::vector<SlotIndex> CompileMembers(const Type& type, const Site& outer, Step& record) {
    const size_t count = type.members.size();
    std::vector<Step> steps(count);
    std::vector<std::vector<SlotIndex>> filled(count);  // By each member, and those inside it.
    const auto compile = [&](size_t index, bool is_part) {
      Site site = SiteOf(type.members[index], outer, record.slot);
      site.is_part = is_part;
      size_t slot = plan_.slots;
      steps[index] = Compile(*type.members[index].type, site);
      for (; slot < plan_.slots; ++slot) filled[index].push_back(static_cast<SlotIndex>(slot));
    };
    // A scale comes first, so that its slot is known to the integer that it scales.
    int scale = -1;
    for (const Member& member : type.members) scale = std::max(scale, member.scale_member);
    if (scale >= 0) compile(scale, true);
    for (size_t i = 0; i < count; ++i) {
      if (scale >= 0) scale_slot_ = steps[scale].slot;
      if (std::cmp_not_equal(i, scale)) {
        compile(i, outer.matched() && std::ranges::count(type.parts, i) > 0);
      }
    }

    std::vector<SlotIndex> slots;
    for (const Step& step : steps) slots.push_back(step.slot);
    if (avro()) {
      std::erase_if(steps, [](const Step& step) { return step.wire == Wire::kNothing; });
    } else {
      KeepThoseThatMatter(type, filled, steps);
    }
    record.inner = plan_.steps.emplace_back(std::move(steps));
    return slots;
  }

  // A Protobuf field matters if it is wanted, or if it can unset one that is.
  void KeepThoseThatMatter(const Type& type, const std::vector<std::vector<SlotIndex>>& filled,
                           std::vector<Step>& steps) {
    std::map<int, std::vector<SlotIndex>> by_oneof;
    for (size_t i = 0; i < steps.size(); ++i) {
      const int oneof = type.members[i].oneof;
      if (oneof >= 0) std::ranges::copy(filled[i], std::back_inserter(by_oneof[oneof]));
    }
    for (size_t i = 0; i < steps.size(); ++i) {
      steps[i].number = type.members[i].number;
      const std::vector<SlotIndex>& all = by_oneof[type.members[i].oneof];
      if (filled[i].empty()) {
        steps[i].wire = Wire::kOpaque;
        if (!all.empty()) steps[i].rivals = plan_.rivals.emplace_back(all);
      } else {
        std::vector<SlotIndex>& rivals = plan_.rivals.emplace_back();
        std::ranges::set_difference(all, filled[i], std::back_inserter(rivals));
        steps[i].rivals = rivals;
      }
    }
    std::erase_if(steps,
                  [](const Step& step) { return step.slot == kNoSlot && step.rivals.empty(); });
  }

  SchemaPlan& plan_;
  bool debezium_;
  Labels labels_;
  std::string_view place_;
  Search before_;
  Search row_;
  std::map<const Member*, Search*> images_;
  SlotIndex scale_slot_ = kNoSlot;
  size_t compiled_ = 0;
};

}  // namespace

const Type& Unwrapped(const Type& type) {
  const auto branch = std::ranges::find_if(
      type.members, [](const Member& member) { return member.type->wire == Wire::kRecord; });
  return type.wire == Wire::kUnion && branch != type.members.end() ? *branch->type : type;
}

SchemaPlan::SchemaPlan(const Stream& stream, const schema::Schema& schema, const Type& type,
                       Use use, std::string_view place) {
  if (schema.language == schema::Language::kAvro) skips.emplace(schema);
  Labels sought;
  if (use == Use::kKey) {
    sought = KeyLabels(type);
  } else if (stream.options().format == InputFormat::kDebezium) {
    shape = DebeziumShape(Unwrapped(type));
    sought = DebeziumLabels(shape);
  }
  Compiler(*this, stream, std::move(sought), place).Run(type);
}

void RequireFields(const Stream& stream, const SchemaPlan& plan, const Type& type,
                   std::string_view place) {
  const RoleSet missing = stream.required() & ~plan.row.roles;
  if (missing == 0 || plan.shape == SchemaPlan::Shape::kNotice) return;
  const bool envelope = plan.shape == SchemaPlan::Shape::kEnvelope;
  const Type& row = Unwrapped(envelope ? *FindMember(Unwrapped(type), "after")->type : type);
  std::vector<std::string> names;
  for (const Member& member : row.members) {
    names.push_back(HasColumns(Unwrapped(*member.type)) ? member.name + ".*" : member.name);
  }
  const std::string advice =
      fmt::format(" It looks like Debezium's: set {}.format to \"debezium\".", stream.name());
  stream.FailForMissing(place, missing, names, IsEnvelope(row) ? advice : "");
}

}  // namespace tiermix::ingest
