#include "gst/encode/codec.hpp"

#include <algorithm>
#include <cmath>

namespace cllookahead::encode {

OffsetContext PlanOutline::offset_context(const OffsetTuning& tuning, double qcomp) const {
  constexpr double kMaxPlanStrength = 5;
  constexpr double kDefaultQcomp = 0.6;
  return {.tuning = tuning,
          .plan_strength = std::min(propagation_strength, kMaxPlanStrength),
          .plan_depth = depth,
          .qcomp_gain = (1 - std::clamp(qcomp, 0.0, 1.0)) / (1 - kDefaultQcomp)};
}

double blind_first_qp(const PictureFormat& picture, double bits_a_frame) {
  const double step = 7000 * std::sqrt(picture.width * picture.height / 256.0) / bits_a_frame;
  return 12 + 6 * std::log2(step / 0.85);
}

}  // namespace cllookahead::encode
