#pragma once

#include <string>

#include "model/levels.h"
#include "model/share.h"

namespace tiermix {

// The settings that give rows their meaning and their columns. State remembers them.
struct TableShape {
  static constexpr int kMaxWindowDays = 3660;

  Levels levels;
  int window_days = 90;
  std::string timezone = "UTC";
  int amount_scale = 4;
  Share share;  // Of the rows.
};

}  // namespace tiermix
