// What must be known of a plan before a codec opens.
#pragma once

#include <optional>

#include "gst/lib/meta/plan_view.hpp"

namespace cllookahead::encode {

struct PlanOutline : PlanLimits {
  /// A crop or flip drops the block meta, and borders move the picture away from under it.
  bool has_blocks = false;
  /// Set by an encoder that leaves all else to the library's own lookahead.
  bool only_keyframes = false;

  /// Whether a codec that was opened for this plan can go on with `later`.
  [[nodiscard]] bool covers(const PlanOutline& later) const {
    if (only_keyframes || later.only_keyframes) return only_keyframes == later.only_keyframes;
    // A window may shrink at any time, and runs of B-frames with it.
    const bool has_same_runs =
        later.bframes == bframes || (later.bframes < bframes && later.bframes == later.depth);
    return has_same_runs && (depth > 0 || later.depth == 0) && b_pyramid == later.b_pyramid &&
           propagation_strength == later.propagation_strength && has_blocks == later.has_blocks;
  }
};

inline std::optional<PlanOutline> outline_of(const std::optional<FramePlan>& plan) {
  if (!plan) return std::nullopt;
  return PlanOutline{plan->limits, plan->blocks && !plan->blocks->reshaped};
}

}  // namespace cllookahead::encode
