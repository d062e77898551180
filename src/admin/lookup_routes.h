#pragma once

#include <deque>
#include <memory>
#include <span>
#include <string>

#include "admin/http.h"
#include "engine/job_options.h"
#include "engine/lookups.h"
#include "sink/row_encoder.h"

namespace tiermix::admin {

// Puts questions about buyers and sellers to the engine, and spells its answers. Each throws
// UsageError for a request that makes no sense. Not thread-safe.
class LookupRoutes {
 public:
  using Status = std::shared_ptr<const RunStatus>;

  // Both must outlive it. `lookups` are by task.
  LookupRoutes(const JobOptions& options, std::deque<Lookups>& lookups);

  // `run` says which tasks are here.
  Reply Buyer(const Request& request, std::string_view id, const Status& run);
  Reply Buyers(const Request& request, const Status& run);
  Reply Seller(std::string_view id, const Status& run);

  const Timings& timings() const { return timings_; }

 private:
  using Spell = Response (LookupRoutes::*)(const Lookup&, const RunStatus&) const;

  Reply Ask(Lookup::Kind kind, std::span<const std::string> ids, Spell spell, const Status& run);
  bool IsHere(uint32_t task, const RunStatus& run) const;
  uint32_t TaskOf(const Id& buyer) const { return Share{0, options_.tasks}.TaskOf(buyer); }

  Response SpellBuyer(const Lookup& lookup, const RunStatus& run) const;
  Response SpellBuyers(const Lookup& lookup, const RunStatus& run) const;
  Response SpellSeller(const Lookup& lookup, const RunStatus& run) const;

  const JobOptions& options_;
  std::deque<Lookups>& lookups_;
  RowEncoder encoder_;
  Clock clock_;
  Timings timings_;
};

}  // namespace tiermix::admin
