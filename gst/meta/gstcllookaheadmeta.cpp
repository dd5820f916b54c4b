#include "gst/meta/gstcllookaheadmeta.h"

#include <array>
#include <cmath>

#include "gst/meta/fields.hpp"

namespace cllookahead {
namespace {

constexpr std::array kFrameTypeNames = {"IDR", "I", "P", "BREF", "B"};
constexpr std::array kTransitionNames = {"none", "fade", "dissolve"};

// Bounds that readers may rely on. They keep sizes and products far from overflow.
constexpr guint kMostBFrames = 16;
constexpr guint kLongestSide = 1 << 16;
constexpr float kLargestQpOffset = 1000;

const GstMetaInfo* frame_meta() {
  static const GstMetaInfo* info =
      register_meta(GST_CL_LOOKAHEAD_FRAME_META_NAME, MetaScope::kFrame);
  return info;
}

const GstMetaInfo* block_meta() {
  static const GstMetaInfo* info =
      register_meta(GST_CL_LOOKAHEAD_BLOCK_META_NAME, MetaScope::kPicture);
  return info;
}

void frame_fields(auto& io, auto& info) {
  io.number("frame-number"_field, info.frame_number);
  io.choice("frame-type"_field, info.frame_type, kFrameTypeNames);
  io.number("intra-cost"_field, info.intra_cost);
  io.number("prev-cost"_field, info.prev_cost);
  io.number("cost"_field, info.cost);
  io.number("weighted-cost"_field, info.weighted_cost);
  io.number("forward-distance"_field, info.forward_distance);
  io.number("backward-distance"_field, info.backward_distance);
  io.number("intra-blocks"_field, info.intra_blocks);
  io.flag("scene-cut"_field, info.scene_cut);
  io.flag("flash"_field, info.flash);
  io.choice("transition"_field, info.transition, kTransitionNames);
  io.flag("transition-start"_field, info.transition_start);
  io.flag("transition-end"_field, info.transition_end);
  io.counted_array("coming-types"_field, info.coming_types, info.n_coming);
  io.array("coming-costs"_field, info.coming_costs, info.n_coming);
  io.number("bframes"_field, info.bframes);
  io.flag("b-pyramid"_field, info.b_pyramid);
  io.number("depth"_field, info.depth);
  io.number("key-int-max"_field, info.key_int_max);
  io.number("propagation-strength"_field, info.propagation_strength);
}

void block_fields(auto& io, auto& info) {
  io.number("columns"_field, info.columns);
  io.number("rows"_field, info.rows);
  io.number("width"_field, info.width);
  io.number("height"_field, info.height);
  const size_t blocks = size_t{info.columns} * info.rows;
  io.array("motion"_field, info.motion, blocks);
  io.array("forward-motion"_field, info.forward_motion, blocks);
  io.array("backward-motion"_field, info.backward_motion, blocks);
  io.array("intra-costs"_field, info.intra_costs, blocks);
  io.array("inter-costs"_field, info.inter_costs, blocks);
  io.array("modes"_field, info.modes, blocks);
  io.array("row-costs"_field, info.row_costs, info.rows);
  io.array("aq-offsets"_field, info.aq_offsets, blocks);
  io.array("propagation-offsets"_field, info.propagation_offsets, blocks);
  io.number("crop-x"_field, info.crop_x);
  io.number("crop-y"_field, info.crop_y);
  io.number("frame-width"_field, info.frame_width);
  io.number("frame-height"_field, info.frame_height);
}

bool is_plausible(const GstClLookaheadFrameInfo& info) {
  return all_at_most({info.coming_types, info.n_coming}, GST_CL_LOOKAHEAD_FRAME_B) &&
         info.bframes <= kMostBFrames && std::isfinite(info.propagation_strength) &&
         info.propagation_strength >= 0;
}

bool axis_fits(guint blocks, guint pixels, guint corner, guint whole) {
  return whole <= kLongestSide && pixels > 0 && pixels <= whole && corner <= whole - pixels &&
         blocks == (pixels - 1) / GST_CL_LOOKAHEAD_BLOCK_SIZE + 1;
}

bool are_qp_offsets(std::span<const gfloat> offsets) {
  unsigned good = 0;  // Counting has no early exit, so it vectorizes. NaN fails the comparison.
  for (const gfloat offset : offsets) good += std::abs(offset) <= kLargestQpOffset;
  return good == offsets.size();
}

bool is_plausible(const GstClLookaheadBlockInfo& info) {
  const size_t blocks = size_t{info.columns} * info.rows;
  return axis_fits(info.columns, info.width, info.crop_x, info.frame_width) &&
         axis_fits(info.rows, info.height, info.crop_y, info.frame_height) &&
         all_at_most({info.modes, blocks}, GST_CL_LOOKAHEAD_MODE_BIDIRECTIONAL) &&
         are_qp_offsets({info.aq_offsets, blocks}) &&
         are_qp_offsets({info.propagation_offsets, blocks});
}

template <typename Info>
gboolean accept_or_clear(const FieldReader& reader, Info& info) {
  if (reader.ok() && is_plausible(info)) return TRUE;
  info = {};
  return FALSE;
}

const gchar* name_of(size_t value, EnumNames names) {
  return value < names.size() ? names[value] : nullptr;
}

}  // namespace
}  // namespace cllookahead

using namespace cllookahead;

void gst_cl_lookahead_meta_init(void) {
  frame_meta();
  block_meta();
}

gboolean gst_buffer_get_cl_lookahead_frame_info(GstBuffer* buffer, GstClLookaheadFrameInfo* info) {
  g_return_val_if_fail(GST_IS_BUFFER(buffer) && info != nullptr, FALSE);
  FieldReader reader(buffer, frame_meta());
  frame_fields(reader, *info);
  return accept_or_clear(reader, *info);
}

gboolean gst_buffer_get_cl_lookahead_block_info(GstBuffer* buffer, GstClLookaheadBlockInfo* info) {
  g_return_val_if_fail(GST_IS_BUFFER(buffer) && info != nullptr, FALSE);
  FieldReader reader(buffer, block_meta());
  block_fields(reader, *info);
  return accept_or_clear(reader, *info);
}

void gst_buffer_set_cl_lookahead_frame_info(GstBuffer* buffer,
                                            const GstClLookaheadFrameInfo* info) {
  g_return_if_fail(gst_buffer_is_writable(buffer) && info != nullptr);
  FieldWriter writer(buffer, frame_meta());
  frame_fields(writer, *info);
}

void gst_buffer_set_cl_lookahead_block_info(GstBuffer* buffer, const GstClLookaheadBlockInfo* info,
                                            GBytes* owner) {
  g_return_if_fail(gst_buffer_is_writable(buffer) && info != nullptr);
  GstClLookaheadBlockInfo complete = *info;
  if (complete.frame_width == 0) complete.frame_width = info->width;
  if (complete.frame_height == 0) complete.frame_height = info->height;
  FieldWriter writer(buffer, block_meta(), owner);
  block_fields(writer, complete);
}

void gst_cl_lookahead_block_info_get_visible_area(const GstClLookaheadBlockInfo* info,
                                                  GstBuffer* buffer, GstVideoRectangle* area) {
  g_return_if_fail(info != nullptr && GST_IS_BUFFER(buffer) && area != nullptr);
  *area = {0, 0, static_cast<gint>(info->width), static_cast<gint>(info->height)};
  const GstVideoCropMeta* crop = gst_buffer_get_video_crop_meta(buffer);
  if (crop == nullptr) return;

  const GstVideoMeta* frame = gst_buffer_get_video_meta(buffer);
  const auto map_axis = [](guint64 start, guint64 length, guint64 whole_now, guint64 whole_then,
                           gint64 corner, gint& out_start, gint& out_length) {
    if (whole_now == 0 || length == 0) return;
    const auto analysed = [&](guint64 position) {
      return static_cast<gint64>(position * whole_then / whole_now) - corner;
    };
    const gint64 first = std::clamp<gint64>(analysed(start), 0, out_length - 1);
    out_length = std::clamp<gint64>(analysed(start + length), first + 1, out_length) - first;
    out_start = first;
  };
  map_axis(crop->x, crop->width, frame != nullptr ? frame->width : info->frame_width,
           info->frame_width, info->crop_x, area->x, area->w);
  map_axis(crop->y, crop->height, frame != nullptr ? frame->height : info->frame_height,
           info->frame_height, info->crop_y, area->y, area->h);
}

const gchar* gst_cl_lookahead_frame_type_get_name(GstClLookaheadFrameType type) {
  return name_of(type, kFrameTypeNames);
}

const gchar* gst_cl_lookahead_transition_get_name(GstClLookaheadTransition transition) {
  return name_of(transition, kTransitionNames);
}
