#include "gst/lookahead/reports.hpp"

#include <cstring>
#include <memory>

#include "gst/lib/common/element.hpp"
#include "gst/lib/meta/plan_view.hpp"
#include "gst/lib/stream/meta_parts.hpp"

namespace cllookahead {
namespace {

// The engine's arrays go into the metas as they are.
static_assert(sizeof(BlockMode) == 1);
static_assert(static_cast<int>(BlockMode::kBidirectional) == GST_CL_LOOKAHEAD_MODE_BIDIRECTIONAL);
static_assert(static_cast<int>(Transition::kWipe) == GST_CL_LOOKAHEAD_TRANSITION_WIPE);

GstClLookaheadFrameInfo frame_info(const HeldFrame& frame, const FrameResult& result,
                                   const LookaheadSettings& settings) {
  GstClLookaheadFrameInfo info = {};
  info.frame_number = frame.number;
  info.frame_type = public_type(result.type);
  info.intra_cost = result.intra_cost;
  info.prev_cost = result.prev_cost;
  info.cost = result.cost;
  info.weighted_cost = result.weighted_cost;
  info.forward_distance = result.forward_distance;
  info.backward_distance = result.backward_distance;
  info.intra_blocks = result.intra_blocks;
  info.scene_cut = result.scene.cut;
  info.flash = result.scene.flash;
  info.transition = static_cast<GstClLookaheadTransition>(result.scene.transition);
  info.transition_start = result.scene.transition_start;
  info.transition_end = result.scene.transition_end;
  info.n_coming = result.coming_types.size();
  info.coming_types = reinterpret_cast<const guint8*>(result.coming_types.data());
  info.coming_costs = result.coming_costs.data();
  info.bframes = settings.plan.longest_b_run();
  info.b_pyramid = settings.plan.b_pyramid;
  info.depth = result.depth;
  info.key_int_max = settings.plan.key_int_max;
  info.propagation_strength = settings.analysis.propagation_strength;
  return info;
}

GstClLookaheadBlockInfo block_info(const HeldFrame& frame, const BlockResults& blocks) {
  GstClLookaheadBlockInfo info = {};
  info.columns = blocks.columns;
  info.rows = blocks.rows;
  describe_picture(frame, info);
  info.motion = public_vectors(blocks.motion);
  info.forward_motion = public_vectors(blocks.forward_motion);
  info.backward_motion = public_vectors(blocks.backward_motion);
  info.intra_costs = blocks.intra_costs.data();
  info.inter_costs = blocks.inter_costs.data();
  info.modes = reinterpret_cast<const guint8*>(blocks.modes.data());
  info.row_costs = blocks.row_costs.data();
  info.aq_offsets = blocks.aq_offsets.data();
  info.propagation_offsets = blocks.propagation_offsets.data();
  return info;
}

void attach_coding_motion(GstBuffer* buffer, const BlockResults& blocks) {
  const Vector* coding = blocks.coding_motion.data();
  const size_t bytes = blocks.motion.size_bytes();
  if (std::memcmp(coding, blocks.motion.data(), bytes) == 0 &&
      std::memcmp(coding + blocks.motion.size(), blocks.forward_motion.data(), bytes) == 0) {
    return;
  }
  const BytesPtr array(g_bytes_new(coding, 2 * bytes));
  gst_structure_set(fields_of(buffer, GST_CL_LOOKAHEAD_BLOCK_META_NAME), kCodingMotionField,
                    G_TYPE_BYTES, array.get(), nullptr);
}

StructurePtr describe_frame(const char* name, const HeldFrame& frame) {
  return StructurePtr(gst_structure_new(
      name, "frame-number", G_TYPE_UINT64, frame.number, "timestamp", G_TYPE_UINT64,
      frame.time.timestamp, "stream-time", G_TYPE_UINT64, frame.time.stream_time, "running-time",
      G_TYPE_UINT64, frame.time.running_time, nullptr));
}

void post(GstElement* element, StructurePtr structure) {
  gst_element_post_message(element,
                           gst_message_new_element(GST_OBJECT_CAST(element), structure.release()));
}

}  // namespace

void attach_metas(HeldFrame& frame, const FrameResult& result, const LookaheadSettings& settings) {
  GstBuffer* buffer = frame.make_writable();
  const GstClLookaheadFrameInfo frame_fields = frame_info(frame, result, settings);
  gst_buffer_set_cl_lookahead_frame_info(buffer, &frame_fields);
  gst_buffer_set_cl_lookahead_detail(buffer, result.detail.mean_magnitude,
                                     result.detail.mean_square);
  if (result.forced_keyframe) {
    gst_structure_set(fields_of(buffer, GST_CL_LOOKAHEAD_FRAME_META_NAME), kForcedKeyframeField,
                      G_TYPE_BOOLEAN, TRUE, nullptr);
  }
  const GstClLookaheadBlockInfo block_fields = block_info(frame, result.blocks);
  gst_buffer_set_cl_lookahead_block_info(buffer, &block_fields,
                                         as_owner(result.blocks.owner).get());
  attach_coding_motion(buffer, result.blocks);
}

void log_decisions(GstElement* element, const HeldFrame& frame, const FrameResult& result) {
  const SceneMarks& scene = result.scene;
  const char* type = gst_cl_lookahead_frame_type_get_name(public_type(result.type));
  const char* change = scene.cut                ? "a cut"
                       : scene.flash            ? "a flash"
                       : scene.transition_start ? "the start of a transition"
                       : scene.transition_end   ? "the end of a transition"
                                                : nullptr;
  if (change != nullptr || result.type == FrameType::kIdr) {
    CL_DEBUG(element, "frame %" G_GUINT64_FORMAT " is %s, at %s", frame.number, type,
             change != nullptr ? change : "no change of scene");
  }
  CL_LOG(element,
         "frame %" G_GUINT64_FORMAT " is planned as %s: cost %" G_GUINT64_FORMAT
         ", intra cost %" G_GUINT64_FORMAT,
         frame.number, type, static_cast<guint64>(result.cost),
         static_cast<guint64>(result.intra_cost));
}

void SceneMessages::post_for(GstElement* element, const HeldFrame& frame,
                             const FrameResult& result) {
  const SceneMarks& scene = result.scene;
  if (scene.cut) {
    StructurePtr cut = describe_frame("cllookahead-cut", frame);
    gst_structure_set(cut.get(), "keyframe", G_TYPE_BOOLEAN,
                      static_cast<gboolean>(result.type == FrameType::kIdr), nullptr);
    post(element, std::move(cut));
  }
  if (scene.transition_start) open_transition_ = describe_frame("cllookahead-transition", frame);
  if (scene.transition_end && open_transition_) {
    const auto kind = static_cast<GstClLookaheadTransition>(scene.transition);
    gst_structure_set(open_transition_.get(), "kind", G_TYPE_STRING,
                      gst_cl_lookahead_transition_get_name(kind), "end-frame-number", G_TYPE_UINT64,
                      frame.number, "end-timestamp", G_TYPE_UINT64, frame.time.timestamp,
                      "end-stream-time", G_TYPE_UINT64, frame.time.stream_time, "end-running-time",
                      G_TYPE_UINT64, frame.time.running_time, nullptr);
    post(element, std::move(open_transition_));
  }
}

}  // namespace cllookahead
