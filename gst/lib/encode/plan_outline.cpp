#include "gst/lib/encode/plan_outline.hpp"

namespace cllookahead::encode {

bool PlanOutline::covers(const PlanOutline& later) const {
  if (only_keyframes || later.only_keyframes) return only_keyframes == later.only_keyframes;
  // A window may shrink at any time, and runs of B-frames with it.
  const bool has_same_runs =
      later.bframes == bframes || (later.bframes < bframes && later.bframes == later.depth);
  return has_same_runs && (depth > 0 || later.depth == 0) && b_pyramid == later.b_pyramid &&
         propagation_strength == later.propagation_strength && has_blocks == later.has_blocks;
}

std::optional<PlanOutline> outline_of(const std::optional<FramePlan>& plan) {
  if (!plan) return std::nullopt;
  const PlanLimits& limits = plan->limits;
  return PlanOutline{limits.bframes, limits.b_pyramid, limits.depth, limits.propagation_strength,
                     plan->blocks && !plan->blocks->reshaped};
}

}  // namespace cllookahead::encode
