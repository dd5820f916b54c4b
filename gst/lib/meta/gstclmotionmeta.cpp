#include "gst/lib/meta/gstclmotionmeta.h"

#include "gst/lib/meta/metas.hpp"

namespace cllookahead {
namespace {

/// The highest of H.264's intra modes, for 16x16 blocks and for smaller ones.
constexpr guint8 kLastLargeMode = 3;
constexpr guint8 kLastSmallMode = 8;

void motion_fields(auto& io, auto& info) {
  io.number("frame-number"_field, info.frame_number);
  motion_scalars(io, info);
  motion_arrays(io, info);
}

void request_fields(auto& io, auto& request) {
  optional_array(io, "predictor-counts"_field, request.predictor_counts,
                 request.n_predictor_counts);
  optional_array(io, "predictors"_field, request.predictors, request.n_predictors);
  optional_array(io, "backward-predictor-counts"_field, request.backward_predictor_counts,
                 request.n_backward_predictor_counts);
  optional_array(io, "backward-predictors"_field, request.backward_predictors,
                 request.n_backward_predictors);
  if (io.has("check-block-size"_field, request.check_block_size)) {
    io.number("check-block-size"_field, request.check_block_size);
  }
  optional_array(io, "skip-counts"_field, request.skip_counts, request.n_skip_counts);
  optional_array(io, "skip-vectors"_field, request.skip_vectors, request.n_skip_vectors);
  optional_array(io, "pair-counts"_field, request.pair_counts, request.n_pair_counts);
  optional_array(io, "pair-vectors"_field, request.pair_vectors, request.n_pair_vectors);
}

bool grid_fits(const GstClMotionInfo& info) {
  return (info.block_size == 16 || info.block_size == 8 || info.block_size == 4) &&
         lies_in_frame(info) && lies_within(info.region_x, info.region_width, info.width) &&
         lies_within(info.region_y, info.region_height, info.height) &&
         info.columns == blocks_to_cover(info.region_width, info.block_size) &&
         info.rows == blocks_to_cover(info.region_height, info.block_size);
}

bool checks_fit(const GstClMotionInfo& info) {
  const size_t blocks = blocks_in_region(info, 16) * (info.check_block_size == 8 ? 4 : 1);
  const auto fits = [&](guint count, size_t entries) {
    return count == 0 || count == entries * blocks;
  };
  return (info.check_block_size == 16 || info.check_block_size == 8) &&
         fits(info.n_skip_residuals, GST_CL_MOTION_MAX_SKIPS) &&
         fits(info.n_pair_residuals, GST_CL_MOTION_MAX_PAIRS);
}

bool is_valid(const GstClMotionInfo& info) {
  const auto modes_fit = [&](const guint8* modes, guint block_size, guint8 last) {
    return modes == nullptr || all_at_most({modes, blocks_in_region(info, block_size)}, last);
  };
  return grid_fits(info) && checks_fit(info) &&
         modes_fit(info.intra_modes_16, 16, kLastLargeMode) &&
         modes_fit(info.intra_modes_8, 8, kLastSmallMode) &&
         modes_fit(info.intra_modes_4, 4, kLastSmallMode);
}

}  // namespace
}  // namespace cllookahead

using namespace cllookahead;

gboolean gst_buffer_get_cl_motion_info(GstBuffer* buffer, GstClMotionInfo* info) {
  g_return_val_if_fail(GST_IS_BUFFER(buffer) && info != nullptr, FALSE);
  *info = {};
  FieldReader reader(buffer, motion_meta());
  motion_fields(reader, *info);
  return accept_or_clear(reader.ok() && is_valid(*info), *info);
}

void gst_buffer_set_cl_motion_info(GstBuffer* buffer, const GstClMotionInfo* info, GBytes* owner) {
  g_return_if_fail(gst_buffer_is_writable(buffer) && info != nullptr);
  GstClMotionInfo complete = with_frame_size(*info);
  if (complete.check_block_size == 0) complete.check_block_size = GST_CL_MOTION_MACROBLOCK_SIZE;
  FieldWriter writer(buffer, motion_meta(), owner);
  motion_fields(writer, complete);
}

void gst_cl_motion_info_get_visible_area(const GstClMotionInfo* info, GstBuffer* buffer,
                                         GstVideoRectangle* area) {
  g_return_if_fail(info != nullptr && GST_IS_BUFFER(buffer) && area != nullptr);
  *area = visible_area(*info, buffer);
}

const gchar* gst_cl_motion_distortion_get_name(GstClMotionDistortion distortion) {
  return name_of(distortion, kDistortionNames);
}

void gst_buffer_set_cl_motion_request(GstBuffer* buffer, const GstClMotionRequest* request) {
  g_return_if_fail(gst_buffer_is_writable(buffer) && request != nullptr);
  FieldWriter writer(buffer, request_meta());
  request_fields(writer, *request);
}

gboolean gst_buffer_get_cl_motion_request(GstBuffer* buffer, GstClMotionRequest* request,
                                          GError** error) {
  g_return_val_if_fail(GST_IS_BUFFER(buffer) && request != nullptr, FALSE);
  *request = {};
  FieldReader reader(buffer, request_meta());
  if (!reader.ok()) return FALSE;
  request_fields(reader, *request);
  if (reader.ok()) return TRUE;
  *request = {};
  g_set_error(error, GST_STREAM_ERROR, GST_STREAM_ERROR_FORMAT,
              "the request's %s field is malformed; expected a guint for check-block-size, and "
              "else aligned GBytes with 1 byte a count or 4 bytes a vector",
              g_quark_to_string(reader.bad_field()));
  return FALSE;
}
