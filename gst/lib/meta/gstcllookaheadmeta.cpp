#include "gst/lib/meta/gstcllookaheadmeta.h"

#include <array>
#include <cmath>

#include "gst/lib/meta/fields.hpp"
#include "gst/lib/meta/picture_metas.hpp"

namespace cllookahead {
namespace {

constexpr std::array kFrameTypeNames = {"IDR", "I", "P", "BREF", "B"};
constexpr std::array kTransitionNames = {"none", "fade", "dissolve", "wipe"};

// Bounds that readers may rely on.
constexpr guint kMostBFrames = 16;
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

// These two lists are closed: a new entry would make every older meta malformed.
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
  crop_fields(io, info);
}

void read_later_fields(FieldReader& reader, GstClLookaheadFrameInfo& info) {
  info.has_coded_type = reader.has("coded-type"_field);
  info.coded_type = info.frame_type;
  if (info.has_coded_type) reader.choice("coded-type"_field, info.coded_type, kFrameTypeNames);
  info.detail = info.detail_energy = -1;
  if (reader.has("detail"_field)) reader.number("detail"_field, info.detail);
  if (reader.has("detail-energy"_field)) reader.number("detail-energy"_field, info.detail_energy);
}

bool is_plausible(const GstClLookaheadFrameInfo& info) {
  return all_at_most({info.coming_types, info.n_coming}, GST_CL_LOOKAHEAD_FRAME_B) &&
         info.bframes <= kMostBFrames && std::isfinite(info.propagation_strength) &&
         info.propagation_strength >= 0 && std::isfinite(info.detail) &&
         std::isfinite(info.detail_energy);
}

bool covers(guint blocks, guint pixels) {
  return blocks == (pixels - 1) / GST_CL_LOOKAHEAD_BLOCK_SIZE + 1;
}

bool are_qp_offsets(std::span<const gfloat> offsets) {
  unsigned good = 0;  // Counting has no early exit, so it vectorizes. NaN fails the comparison.
  for (const gfloat offset : offsets) good += std::abs(offset) <= kLargestQpOffset;
  return good == offsets.size();
}

bool is_plausible(const GstClLookaheadBlockInfo& info) {
  const size_t blocks = size_t{info.columns} * info.rows;
  return lies_in_frame(info) && covers(info.columns, info.width) &&
         covers(info.rows, info.height) &&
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

}  // namespace
}  // namespace cllookahead

using namespace cllookahead;

void gst_cl_lookahead_meta_init(void) {
  frame_meta();
  block_meta();
  register_motion_metas();
}

gboolean gst_buffer_get_cl_lookahead_frame_info(GstBuffer* buffer, GstClLookaheadFrameInfo* info) {
  g_return_val_if_fail(GST_IS_BUFFER(buffer) && info != nullptr, FALSE);
  *info = {};
  FieldReader reader(buffer, frame_meta());
  frame_fields(reader, *info);
  read_later_fields(reader, *info);
  return accept_or_clear(reader, *info);
}

gboolean gst_buffer_get_cl_lookahead_block_info(GstBuffer* buffer, GstClLookaheadBlockInfo* info) {
  g_return_val_if_fail(GST_IS_BUFFER(buffer) && info != nullptr, FALSE);
  *info = {};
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
  const GstClLookaheadBlockInfo complete = with_frame_size(*info);
  FieldWriter writer(buffer, block_meta(), owner);
  block_fields(writer, complete);
}

gboolean gst_buffer_set_cl_lookahead_coded_type(GstBuffer* buffer, GstClLookaheadFrameType type) {
  g_return_val_if_fail(gst_buffer_is_writable(buffer), FALSE);
  g_return_val_if_fail(name_of(type, kFrameTypeNames) != nullptr, FALSE);
  GstMeta* meta = gst_buffer_get_meta(buffer, frame_meta()->api);
  if (meta == nullptr) return FALSE;
  FieldWriter(meta).choice("coded-type"_field, type, kFrameTypeNames);
  return TRUE;
}

gboolean gst_buffer_set_cl_lookahead_detail(GstBuffer* buffer, gdouble detail, gdouble energy) {
  g_return_val_if_fail(gst_buffer_is_writable(buffer), FALSE);
  GstMeta* meta = gst_buffer_get_meta(buffer, frame_meta()->api);
  if (meta == nullptr) return FALSE;
  FieldWriter writer(meta);
  writer.number("detail"_field, detail);
  writer.number("detail-energy"_field, energy);
  return TRUE;
}

void gst_cl_lookahead_block_info_get_visible_area(const GstClLookaheadBlockInfo* info,
                                                  GstBuffer* buffer, GstVideoRectangle* area) {
  g_return_if_fail(info != nullptr && GST_IS_BUFFER(buffer) && area != nullptr);
  *area = visible_area(*info, buffer);
}

const gchar* gst_cl_lookahead_frame_type_get_name(GstClLookaheadFrameType type) {
  return name_of(type, kFrameTypeNames);
}

const gchar* gst_cl_lookahead_transition_get_name(GstClLookaheadTransition transition) {
  return name_of(transition, kTransitionNames);
}
