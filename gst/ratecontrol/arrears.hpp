// The bits that the picture on show still lacks for each quality.
//
// The rate model takes a frame's references to be as good as the frame. But an encoder's buffer
// cuts a large keyframe short, and on a still picture that loss stays until later frames repair it.
#pragma once

#include <algorithm>
#include <cmath>

#include "engine/plan/rate_curve.hpp"

namespace cllookahead::control {

class Arrears {
 public:
  /// A frame has been coded. `as_keyframe` is empty if its cost as one is not known.
  void charge(const Demand& frame, const RateCurve& as_keyframe) {
    constexpr double kUsualCrf = 30;
    constexpr double kMemorySeconds = 4;
    const double renewed =
        std::min(frame.bits.at(kUsualCrf) / (as_keyframe.at(kUsualCrf) + 1), 1.0);
    owed_.scale((1 - renewed) * std::exp(-frame.seconds / kMemorySeconds));
    owed_.add(frame.bits);
    is_known_ = as_keyframe.knots[0] > 0;
  }

  void pay(double bits) {
    for (double& owed : owed_.knots) owed -= bits;
  }

  [[nodiscard]] RateCurve bits() const {
    RateCurve curve;
    if (is_known_) {
      std::ranges::transform(owed_.knots, curve.knots.begin(),
                             [](double owed) { return std::max(owed, 0.0); });
    }
    return curve;
  }

 private:
  RateCurve owed_;  ///< Negative at the qualities that the picture has passed.
  bool is_known_ = false;
};

}  // namespace cllookahead::control
