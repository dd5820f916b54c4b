#include "gst/lib/meta/gstcllookaheadmeta.h"

#include <cmath>

#include "gst/lib/meta/metas.hpp"

namespace cllookahead {
namespace {

// Bounds that readers may rely on.
constexpr guint kMaxMetaBFrames = 16;
constexpr float kMaxMetaQpOffset = 1000;

void frame_fields(auto& io, auto& info) {
  io.number("frame-number"_field, info.frame_number);
  frame_scalars(io, info);
  io.counted_array("coming-types"_field, info.coming_types, info.n_coming);
  io.array("coming-costs"_field, info.coming_costs, info.n_coming);
}

void read_optional_fields(FieldReader& reader, GstClLookaheadFrameInfo& info) {
  info.has_coded_type = reader.has("coded-type"_field);
  info.coded_type = info.frame_type;
  if (info.has_coded_type) reader.choice("coded-type"_field, info.coded_type, kFrameTypeNames);
  info.detail = info.detail_energy = -1;
  if (reader.has("detail"_field)) reader.number("detail"_field, info.detail);
  if (reader.has("detail-energy"_field)) reader.number("detail-energy"_field, info.detail_energy);
}

bool is_valid(const GstClLookaheadFrameInfo& info) {
  return all_at_most({info.coming_types, info.n_coming}, GST_CL_LOOKAHEAD_FRAME_B) &&
         info.bframes <= kMaxMetaBFrames && std::isfinite(info.propagation_strength) &&
         info.propagation_strength >= 0 && std::isfinite(info.detail) &&
         std::isfinite(info.detail_energy);
}

bool are_qp_offsets(std::span<const gfloat> offsets) {
  unsigned good = 0;  // Counting has no early exit, so it vectorizes. NaN fails the comparison.
  for (const gfloat offset : offsets) good += std::abs(offset) <= kMaxMetaQpOffset;
  return good == offsets.size();
}

bool is_valid(const GstClLookaheadBlockInfo& info) {
  const size_t blocks = size_t{info.columns} * info.rows;
  return lies_in_frame(info) &&
         info.columns == blocks_to_cover(info.width, GST_CL_LOOKAHEAD_BLOCK_SIZE) &&
         info.rows == blocks_to_cover(info.height, GST_CL_LOOKAHEAD_BLOCK_SIZE) &&
         all_at_most({info.modes, blocks}, GST_CL_LOOKAHEAD_MODE_BIDIRECTIONAL) &&
         are_qp_offsets({info.aq_offsets, blocks}) &&
         are_qp_offsets({info.propagation_offsets, blocks});
}

}  // namespace
}  // namespace cllookahead

using namespace cllookahead;

void gst_cl_lookahead_meta_init(void) {
  frame_meta();
  block_meta();
  motion_meta();
  request_meta();
}

gboolean gst_buffer_get_cl_lookahead_frame_info(GstBuffer* buffer, GstClLookaheadFrameInfo* info) {
  g_return_val_if_fail(GST_IS_BUFFER(buffer) && info != nullptr, FALSE);
  *info = {};
  FieldReader reader(buffer, frame_meta());
  frame_fields(reader, *info);
  read_optional_fields(reader, *info);
  return accept_or_clear(reader.ok() && is_valid(*info), *info);
}

gboolean gst_buffer_get_cl_lookahead_block_info(GstBuffer* buffer, GstClLookaheadBlockInfo* info) {
  g_return_val_if_fail(GST_IS_BUFFER(buffer) && info != nullptr, FALSE);
  *info = {};
  FieldReader reader(buffer, block_meta());
  block_fields(reader, *info);
  return accept_or_clear(reader.ok() && is_valid(*info), *info);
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
