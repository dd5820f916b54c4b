// Shows a buffer's metas to engine/plan, which knows no GStreamer. The views borrow from the metas.
#pragma once

#include "engine/plan/frame_plan.hpp"
#include "gst/lib/meta/gstcllookaheadmeta.h"

namespace cllookahead {

static_assert(sizeof(FrameType) == 1 && index_of(FrameType::kB) == GST_CL_LOOKAHEAD_FRAME_B);
static_assert(sizeof(Vector) == sizeof(GstClLookaheadVector));
static_assert(kPlanBlockSize == GST_CL_LOOKAHEAD_BLOCK_SIZE && kSecond == GST_SECOND);

/// A field of the frame meta that the C struct has no member for. It is there only when true.
inline constexpr char kForcedKeyframeField[] = "forced-keyframe";
/// The same of the block meta. It is there only when a change of light has zeroed vectors.
inline constexpr char kCodingMotionField[] = "coding-motion";

constexpr GstClLookaheadFrameType public_type(FrameType type) {
  return static_cast<GstClLookaheadFrameType>(type);
}

/// What a getter of the C API finds, as in `info_of(buffer, gst_buffer_get_cl_motion_info)`.
template <typename Info>
std::optional<Info> info_of(GstBuffer* buffer, gboolean (*get)(GstBuffer*, Info*)) {
  Info info;
  return get(buffer, &info) ? std::optional(info) : std::nullopt;
}

/// The buffer must have that meta.
inline GstStructure* fields_of(GstBuffer* buffer, const char* meta_name) {
  return gst_custom_meta_get_structure(gst_buffer_get_custom_meta(buffer, meta_name));
}

/// Without the blocks, which take time to check. Empty if there is no well-formed frame meta.
inline std::optional<FramePlan> frame_plan_of(GstBuffer* buffer) {
  GstClLookaheadFrameInfo info;
  if (!gst_buffer_get_cl_lookahead_frame_info(buffer, &info)) return std::nullopt;
  const GstStructure* fields = fields_of(buffer, GST_CL_LOOKAHEAD_FRAME_META_NAME);
  return FramePlan{
      .number = info.frame_number,
      .type = static_cast<FrameType>(info.frame_type),
      .forced_keyframe = gst_structure_has_field(fields, kForcedKeyframeField) != FALSE,
      .scene_cut = info.scene_cut != FALSE,
      .transition_end = info.transition_end != FALSE,
      .intra_cost = info.intra_cost,
      .prev_cost = info.prev_cost,
      .cost = info.cost,
      .detail = info.detail,
      .detail_energy = info.detail_energy,
      .coming_types = {reinterpret_cast<const FrameType*>(info.coming_types), info.n_coming},
      .coming_costs = {info.coming_costs, info.n_coming},
      .limits = {info.bframes, info.b_pyramid != FALSE, info.depth, info.key_int_max,
                 info.propagation_strength}};
}

/// The vectors that the tunings and the rate model were fitted to, if the meta has others.
inline const Vector* coding_motion_of(const GstStructure* fields,
                                      const GstClLookaheadBlockInfo& info) {
  const GValue* value = gst_structure_get_value(fields, kCodingMotionField);
  auto* array = value != nullptr && G_VALUE_TYPE(value) == G_TYPE_BYTES
                    ? static_cast<GBytes*>(g_value_get_boxed(value))
                    : nullptr;
  gsize bytes = 0;
  const void* data = array != nullptr ? g_bytes_get_data(array, &bytes) : nullptr;
  const bool fits = bytes == 2 * sizeof(Vector) * info.columns * info.rows &&
                    reinterpret_cast<uintptr_t>(data) % alignof(Vector) == 0;
  return fits ? static_cast<const Vector*>(data) : nullptr;
}

/// With the blocks, if the block meta is there and well-formed.
inline std::optional<FramePlan> plan_of(GstBuffer* buffer) {
  std::optional<FramePlan> plan = frame_plan_of(buffer);
  GstClLookaheadBlockInfo info;
  if (!plan || !gst_buffer_get_cl_lookahead_block_info(buffer, &info)) return plan;
  GstVideoRectangle visible;
  gst_cl_lookahead_block_info_get_visible_area(&info, buffer, &visible);
  const GstStructure* fields = fields_of(buffer, GST_CL_LOOKAHEAD_BLOCK_META_NAME);
  plan->blocks = {.size = {static_cast<int>(info.width), static_cast<int>(info.height)},
                  .columns = static_cast<int>(info.columns),
                  .rows = static_cast<int>(info.rows),
                  .visible_x = visible.x,
                  .visible_y = visible.y,
                  .visible_size = {visible.w, visible.h},
                  .reshaped = gst_structure_has_field(fields, "reshaped") != FALSE,
                  .motion = reinterpret_cast<const Vector*>(info.motion),
                  .forward_motion = reinterpret_cast<const Vector*>(info.forward_motion),
                  .intra_costs = info.intra_costs,
                  .inter_costs = info.inter_costs,
                  .aq_offsets = info.aq_offsets,
                  .propagation_offsets = info.propagation_offsets};
  if (const Vector* coding = coding_motion_of(fields, info)) {
    plan->blocks->motion = coding;
    plan->blocks->forward_motion = coding + size_t{info.columns} * info.rows;
  }
  return plan;
}

}  // namespace cllookahead
