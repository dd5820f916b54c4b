// The properties of clratecontrol, and the goal that they amount to.
#pragma once

#include <string>

#include "gst/ratecontrol/steering.hpp"

namespace cllookahead::control {

inline constexpr double kBitsPerKilobit = 1000;

/// Rates are in kbit/s, and 0 is unset.
struct RateControlSettings {
  unsigned bitrate = 0;
  unsigned min_bitrate = 0;
  unsigned max_bitrate = 0;
  double crf = -1;
  std::string pool;
  double weight = 1;
  unsigned message_interval = 1000;  ///< Milliseconds.
  std::string bitrate_property;
  unsigned bitrate_unit = 0;
  bool keyframes_only = false;
  /// These two wait here only until the element has a pool, which then holds them.
  unsigned pool_bitrate = 0;
  unsigned pool_buffer = 1000;  ///< Milliseconds.
};

/// Why the settings cannot all hold; empty if they can.
std::string contradiction_in(const RateControlSettings& settings);

/// For settings without a contradiction.
Goal goal_of(const RateControlSettings& settings);

}  // namespace cllookahead::control
