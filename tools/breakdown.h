#pragma once

#include <span>
#include <string>

#include "engine/explain.h"
#include "model/row.h"
#include "model/table_shape.h"

namespace tiermix {

// A row for people to read: a line for each bucket that is not empty and, under it, one for each of
// its sellers in `contributions`, the largest first.
std::string Breakdown(const Row& row, std::span<const Contribution> contributions,
                      const TableShape& shape);

}  // namespace tiermix
