// Divides one slot's rate among channels so that their quality is about equal.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "gst/ratecontrol/level_curve.hpp"

namespace cllookahead::control {

struct ChannelTerms {
  RateLimits limits;
  double weight = 1;  ///< On its squared error, so each doubling is 3 dB.
  /// Its encoder keeps a rate until the next keyframe.
  bool is_stepwise = false;
};

struct Claim {
  ChannelTerms terms;
  Prospect prospect;
  std::optional<double> held_rate;  ///< Of a stepwise channel that cannot change now.
};

struct Budget {
  double link = 0;
  double now = 0;      ///< For this slot, with the link's debt repaid soon.
  double lasting = 0;  ///< For rates that will be kept for seconds.
};

/// A rate for each claim. They add up to `budget.now`, unless their limits forbid it.
std::vector<double> split_rate(std::span<const Claim> claims, const Budget& budget);

}  // namespace cllookahead::control
