#include "admin/lookup_routes.h"

#include <fmt/format.h>

#include "admin/id_list.h"
#include "admin/status_json.h"
#include "base/errors.h"

namespace tiermix::admin {
namespace {

using namespace std::chrono_literals;
using Kind = Lookup::Kind;
using Outcome = Lookup::Outcome;

constexpr size_t kMaxIds = 1000;
// Beyond the longest that a change may be held back.
constexpr Duration kCommitPatience = 10s;
constexpr Duration kExplainPatience = 60s;

Response Unanswered(Kind kind, Outcome outcome) {
  if (outcome == Outcome::kBusy) {
    return TryLater(Code::kTooManyRequests,
                    fmt::format("{} explanations are waiting already. Try again later.",
                                Lookups::kMaxExplanations));
  }
  if (outcome == Outcome::kUnavailable) {
    return TryLater(Code::kUnavailable, "The task is not running here now. /v1/status says why.");
  }
  return TryLater(Code::kUnavailable,
                  kind == Kind::kExplanation
                      ? "The explanation took too long. `tiermix query --explain` has no limit."
                      : "A change is waiting for a commit that has not come. /v1/status says why.");
}

JsonObject Whereabouts(JsonObject json, uint32_t task, const RunStatus& run) {
  const TaskPlace& place = run.places[task];
  return json.Add("task", task)
      .AddJson("host", JsonStringOrNull(place.host))
      .AddJson("url", JsonStringOrNull(place.url));
}

Response Misdirected(std::string_view what, uint32_t task, const RunStatus& run) {
  const TaskPlace& place = run.places[task];
  if (place.host.empty()) {
    return TryLater(Code::kUnavailable,
                    fmt::format("{} is in task {}, which is between processes.", what, task));
  }
  const std::string error = fmt::format(
      "{} is in task {}, which the process on {} holds. Ask there.", what, task, place.Describe());
  return {Code::kMisdirected,
          Whereabouts(JsonObject().Add("error", error), task, run).Close() + '\n'};
}

bool WantsExplanation(const Request& request) {
  bool wanted = false;
  for (const auto& [name, value] : request.query) {
    if (name != "explain") continue;
    wanted = value == "1" || value == "true" || value.empty();
    if (!wanted && value != "0" && value != "false") {
      throw UsageError("The parameter explain is {:?}. Give 1 or 0.", value);
    }
  }
  return wanted;
}

}  // namespace

LookupRoutes::LookupRoutes(const JobOptions& options, std::deque<Lookups>& lookups)
    : options_(options), lookups_(lookups), encoder_(options.shape, RowFormat::kJson) {}

Reply LookupRoutes::Buyer(const Request& request, std::string_view id, const Status& run) {
  return Ask(WantsExplanation(request) ? Kind::kExplanation : Kind::kBuyers,
             std::array{std::string(id)}, &LookupRoutes::SpellBuyer, run);
}

Reply LookupRoutes::Buyers(const Request& request, const Status& run) {
  std::vector<std::string> ids;
  if (request.method == "POST") ids = ParseIdList(request.body);
  for (const auto& [name, value] : request.query) {
    if (name == "id") ids.push_back(value);
  }
  if (ids.empty() && request.method != "POST") {
    throw UsageError("Name the buyers, as in /v1/buyers?id=42&id=ann.");
  }
  if (WantsExplanation(request)) {
    throw UsageError("Buyers are explained one at a time, as in /v1/buyers/42?explain=1.");
  }
  if (ids.size() > kMaxIds) {
    throw UsageError("A lookup may name {} buyers, and this one names {}. Split it.", kMaxIds,
                     ids.size());
  }
  return Ask(Kind::kBuyers, ids, &LookupRoutes::SpellBuyers, run);
}

Reply LookupRoutes::Seller(std::string_view id, const Status& run) {
  return Ask(Kind::kSeller, std::array{std::string(id)}, &LookupRoutes::SpellSeller, run);
}

bool LookupRoutes::IsHere(uint32_t task, const RunStatus& run) const {
  return options_.tasks == 1 || run.places[task].here;
}

Reply LookupRoutes::Ask(Kind kind, std::span<const std::string> ids, Spell spell,
                        const Status& run) {
  const Duration began = clock_.Uptime();
  const auto lookup = std::make_shared<Lookup>(kind, ids);
  std::vector<std::pair<Share, std::shared_ptr<Lookup>>> parts;
  for (Share share{0, options_.tasks}; share.task < share.tasks; ++share.task) {
    if (!IsHere(share.task, *run)) continue;
    auto part = std::make_shared<Lookup>(*lookup, share);
    if (part->ids.empty()) continue;
    lookups_[share.task].Ask(part);
    parts.emplace_back(share, std::move(part));
  }

  const Duration patience =
      options_.output.max_flush + (kind == Kind::kExplanation ? kExplainPatience : kCommitPatience);
  auto response = [=, this]() -> std::optional<Response> {
    const Duration waited = clock_.Uptime() - began;
    for (const auto& [share, part] : parts) {
      if (waited > patience) part->End(Outcome::kGivenUp);
      if (part->pending()) return std::nullopt;
    }
    if (kind != Kind::kExplanation) timings_.Observe(waited);
    for (const auto& [share, part] : parts) {
      if (part->outcome() != Outcome::kAnswered) return Unanswered(kind, part->outcome());
      lookup->TakeAnswer(*part, share);
    }
    return (this->*spell)(*lookup, *run);
  };
  if (std::optional<Response> at_once = response()) return std::move(*at_once);
  return response;
}

Response LookupRoutes::SpellBuyer(const Lookup& lookup, const RunStatus& run) const {
  const Row row = lookup.row(0);
  if (!IsHere(TaskOf(row.buyer), run)) {
    return Misdirected(fmt::format("Buyer {:?}", row.buyer.ToString()), TaskOf(row.buyer), run);
  }
  if (row.totals.empty()) {
    return Error(Code::kNotFound, fmt::format("Buyer {:?} has no row.", row.buyer.ToString()));
  }
  ByteBuffer json;
  encoder_.Encode(row, json);
  if (lookup.kind != Kind::kExplanation) return Json(std::string(json.view()));
  return Json(JsonObject(json.view())
                  .AddJson("trades", ToJson(lookup.contributions, options_.shape))
                  .Add("complete", lookup.complete)
                  .Close());
}

Response LookupRoutes::SpellBuyers(const Lookup& lookup, const RunStatus& run) const {
  ByteBuffer rows;
  std::vector<std::string> missing;
  std::vector<std::string> elsewhere;
  for (size_t i = 0; i < lookup.ids.size(); ++i) {
    if (const uint32_t task = TaskOf(lookup.ids[i]); !IsHere(task, run)) {
      elsewhere.push_back(
          Whereabouts(JsonObject().Add("buyer_id", lookup.ids[i].ToString()), task, run).Close());
      continue;
    }
    if (lookup.row(i).totals.empty()) {
      missing.push_back(lookup.ids[i].ToString());
      continue;
    }
    if (!rows.empty()) rows.Append(",");
    encoder_.Encode(lookup.row(i), rows);
  }
  JsonObject json;
  json.AddJson("rows", fmt::format("[{}]", rows.view()))
      .AddJson("missing", JsonArray(missing, JsonString));
  if (options_.tasks > 1) json.AddJson("elsewhere", JsonArray(elsewhere, std::identity()));
  return Json(json.Close());
}

Response LookupRoutes::SpellSeller(const Lookup& lookup, const RunStatus& run) const {
  if (options_.tasks > 1 && std::ranges::none_of(run.places, &TaskPlace::here)) {
    return Misdirected("Every seller", 0, run);
  }
  if (lookup.seller) return Json(SellerJson(*lookup.seller, options_.shape));
  return Error(Code::kNotFound,
               fmt::format("Seller {:?} has no record, and no trade in the window.",
                           lookup.ids[0].ToString()));
}

}  // namespace tiermix::admin
