// Turns the frames seen and the plan's coming costs into a demand for each coming slot.
#pragma once

#include <deque>
#include <span>
#include <vector>

#include "engine/plan/frame_load.hpp"
#include "gst/ratecontrol/demand.hpp"

namespace cllookahead::control {

/// A frame on its way into the encoder. Without a plan, only the first three are set.
struct SeenFrame {
  double time = 0;  ///< It never falls.
  double pixels = 0;
  Demand demand;

  FrameType type = FrameType::kP;
  double analysed_pixels = 1;  ///< Of the picture that the costs are for.
  uint64_t cost = 0;
  uint64_t intra_cost = 0;
  bool starts_shot = false;
  std::span<const FrameType> coming_types;
  std::span<const uint64_t> coming_costs;
};

class Forecast {
 public:
  void add(const SeenFrame& frame);

  /// One demand a slot, from `first` for as far as is known, and at least one. `newest` is the last
  /// frame added. Later calls must not start earlier.
  std::vector<Demand> outlook(Slot first, const SeenFrame& newest);

 private:
  /// Fading sums over the shot's frames of one planned type.
  struct Example {
    Demand demand;
    double cost = 0;
  };

  void foresee(const SeenFrame& newest, Slot first, std::vector<Demand>& slots) const;

  std::deque<std::pair<Slot, Demand>> seen_;
  std::array<Example, kFrameTypes> examples_;
  Demand shot_;  ///< A fading sum over all types.
};

}  // namespace cllookahead::control
