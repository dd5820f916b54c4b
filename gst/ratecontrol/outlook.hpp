// Sums the frames seen and those foreseen into a demand for each coming slot.
#pragma once

#include <deque>
#include <functional>
#include <vector>

#include "gst/ratecontrol/level_curve.hpp"

namespace cllookahead::control {

/// A frame on its way into the encoder.
struct SeenFrame {
  double time = 0;  ///< In seconds. It never falls.
  Demand demand;
  FrameType type = FrameType::kP;
  std::span<const FrameType> coming_types;
  /// Foresees those frames, which takes too long to do for each one. Empty without a plan.
  std::function<std::vector<Demand>()> coming;
};

class Outlook {
 public:
  void add(const SeenFrame& frame);

  /// One demand a slot, from `first` for as far as is known, and at least one. `newest` is the last
  /// frame added. Later calls must not start earlier.
  std::vector<Demand> from(Slot first, const SeenFrame& newest);

 private:
  std::deque<std::pair<Slot, Demand>> seen_;
};

}  // namespace cllookahead::control
