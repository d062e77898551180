#pragma once

#include <atomic>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "engine/explain.h"
#include "engine/run_status.h"
#include "model/row.h"
#include "model/share.h"

namespace tiermix {

// Reads an id as someone typed it. Throws UsageError.
Id ParseId(std::string_view text, Arena& arena);

// A question for a running task, and room for its answer. The asker may read that only once the
// outcome is kAnswered.
class Lookup {
 public:
  // All but the first have one id.
  enum class Kind : uint8_t { kBuyers, kExplanation, kSeller };
  enum class Outcome : uint8_t { kPending, kAnswered, kUnavailable, kBusy, kGivenUp };

  // Throws UsageError for a text that cannot be an id.
  Lookup(Kind asked, std::span<const std::string> texts);

  // The part of `whole` that is a task's to answer, and the way back for its answer.
  Lookup(const Lookup& whole, Share share);
  void TakeAnswer(Lookup& part, Share share);

  Outcome outcome() const { return outcome_; }
  bool pending() const { return outcome_ == Outcome::kPending; }
  // For any thread. The first outcome stands.
  void End(Outcome outcome);

  Row row(size_t i) const { return {ids[i], totals[i]}; }

  Kind kind;
  std::vector<Id> ids;
  std::vector<std::string> totals;  // For each id: packed, and empty for no row.
  std::vector<size_t> unanswered;   // Indexes of ids.
  std::vector<Contribution> contributions;
  bool complete = false;  // They add up to the row.
  std::optional<SellerStatus> seller;

 private:
  Arena arena_;
  std::atomic<Outcome> outcome_ = Outcome::kPending;
};

}  // namespace tiermix
