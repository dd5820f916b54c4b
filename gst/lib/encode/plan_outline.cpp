#include "gst/lib/encode/plan_outline.hpp"

#include <algorithm>

namespace cllookahead::encode {

namespace {

bool has_fitting_blocks(GstBuffer* frame) {
  GstClLookaheadBlockInfo blocks;
  if (!gst_buffer_get_cl_lookahead_block_info(frame, &blocks)) return false;
  GstCustomMeta* meta = gst_buffer_get_custom_meta(frame, GST_CL_LOOKAHEAD_BLOCK_META_NAME);
  return !gst_structure_has_field(gst_custom_meta_get_structure(meta), "reshaped");
}

}  // namespace

bool PlanOutline::covers(const PlanOutline& later) const {
  if (only_keyframes || later.only_keyframes) return only_keyframes == later.only_keyframes;
  // A window may shrink at any time, and runs of B-frames with it.
  const bool has_same_runs =
      later.bframes == bframes || (later.bframes < bframes && later.bframes == later.depth);
  return has_same_runs && (depth > 0 || later.depth == 0) && b_pyramid == later.b_pyramid &&
         propagation_strength == later.propagation_strength && has_blocks == later.has_blocks;
}

OffsetContext PlanOutline::offset_context(const OffsetTuning& tuning, double qcomp) const {
  constexpr double kMaxPlanStrength = 5;
  constexpr double kDefaultQcomp = 0.6;
  return {.tuning = tuning,
          .plan_strength = std::min(propagation_strength, kMaxPlanStrength),
          .plan_depth = depth,
          .qcomp_gain = (1 - std::clamp(qcomp, 0.0, 1.0)) / (1 - kDefaultQcomp)};
}

std::optional<PlanOutline> outline_of(GstBuffer* frame) {
  GstClLookaheadFrameInfo plan;
  if (!gst_buffer_get_cl_lookahead_frame_info(frame, &plan)) return std::nullopt;
  return PlanOutline{plan.bframes, plan.b_pyramid != FALSE, plan.depth, plan.propagation_strength,
                     has_fitting_blocks(frame)};
}

}  // namespace cllookahead::encode
