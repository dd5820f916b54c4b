#include "gst/encode/codec.hpp"

#include <algorithm>

namespace cllookahead::encode {

OffsetContext PlanOutline::offset_context(const OffsetTuning& tuning, double qcomp) const {
  constexpr double kMaxPlanStrength = 5;
  constexpr double kDefaultQcomp = 0.6;
  return {.tuning = tuning,
          .plan_strength = std::min(propagation_strength, kMaxPlanStrength),
          .plan_depth = depth,
          .qcomp_gain = (1 - std::clamp(qcomp, 0.0, 1.0)) / (1 - kDefaultQcomp)};
}

}  // namespace cllookahead::encode
