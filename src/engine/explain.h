#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "model/day.h"
#include "model/id.h"
#include "model/sums.h"
#include "model/table_shape.h"
#include "state/posting.h"

namespace tiermix {

class Task;

// One buyer's trades with one seller on one day.
struct Contribution {
  std::string seller;  // Empty for none.
  std::string level;   // As the seller's latest record spells it; empty for none.
  Bucket bucket{};     // Where the trades count. It lags the level while a sweep is under way.
  Day day{};
  Sums sums;
};

// Finds what some buyers' rows are made of. Postings are indexed by seller, so it reads all the
// cold sellers', and of a split seller's the slices that these buyers are in.
//
// The task may work on between steps. Then each seller's part is as it stood when it was read.
class Explainer {
 public:
  // Both must outlive it, and there is at least one buyer.
  Explainer(Task& task, std::span<const Id> buyers);

  // Reads about `budget` postings on each thread, and returns whether any are left.
  bool Step(size_t budget);

  // By seller and then day.
  std::vector<Contribution> Contributions(const Id& buyer) const;
  size_t contributions() const { return contributions_; }

 private:
  Stretch NextStretch(size_t budget) const;
  void Add(const Trade& trade);

  Task& task_;
  std::map<Id, std::map<std::pair<std::string, Day>, Contribution>> found_;
  size_t contributions_ = 0;
  uint64_t next_seller_ = 0;  // A hash, or at the end kHashes.
};

std::string ToJson(std::span<const Contribution> contributions, const TableShape& shape);

}  // namespace tiermix
