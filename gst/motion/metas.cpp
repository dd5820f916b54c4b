#include "gst/motion/metas.hpp"

#include <algorithm>

#include "gst/lib/common/errors.hpp"
#include "gst/lib/meta/gstclmotionmeta.h"
#include "gst/lib/stream/meta_parts.hpp"

namespace cllookahead {
namespace {

using model::kMacroblock;

static_assert(GST_CL_MOTION_MACROBLOCK_SIZE == kMacroblock &&
              GST_CL_MOTION_MAX_PREDICTORS == model::kMaxPredictors &&
              GST_CL_MOTION_MAX_SKIPS == model::kMaxSkips &&
              GST_CL_MOTION_MAX_PAIRS == model::kMaxPairs &&
              GST_CL_MOTION_UNCHECKED == motion::kUnchecked);
static_assert(static_cast<int>(motion::Distortion::kHadamard) == GST_CL_MOTION_DISTORTION_HADAMARD);

motion::VectorSets sets_of(const guint8* counts, guint n_counts,
                           const GstClLookaheadVector* vectors, guint n_vectors) {
  return {{counts, n_counts}, {reinterpret_cast<const Vector*>(vectors), n_vectors}};
}

/// Maps one axis of our picture to the lookahead's, which may have been scaled or cropped since.
struct AxisMap {
  int length;
  int shown_start;
  int shown_length;

  /// The lookahead's block under the middle of the macroblock that starts at `start`.
  [[nodiscard]] int block_under(int start) const {
    const int middle = std::min(start + kMacroblock / 2, length - 1);
    return (shown_start + middle * shown_length / length) / GST_CL_LOOKAHEAD_BLOCK_SIZE;
  }

  [[nodiscard]] int16_t scaled(int16_t distance) const {
    if (length == shown_length) return distance;
    return std::clamp(distance * length / shown_length, INT16_MIN, INT16_MAX);
  }
};

}  // namespace

motion::Request request_of(const HeldFrame& frame) {
  GstClMotionRequest given;
  GError* error = nullptr;
  gst_buffer_get_cl_motion_request(frame.buffer(), &given, &error);
  if (error != nullptr) throw ElementError(GST_STREAM_ERROR_FORMAT, ErrorPtr(error)->message);
  return {.predictors = sets_of(given.predictor_counts, given.n_predictor_counts, given.predictors,
                                given.n_predictors),
          .backward_predictors =
              sets_of(given.backward_predictor_counts, given.n_backward_predictor_counts,
                      given.backward_predictors, given.n_backward_predictors),
          .skips = sets_of(given.skip_counts, given.n_skip_counts, given.skip_vectors,
                           given.n_skip_vectors),
          .pairs = sets_of(given.pair_counts, given.n_pair_counts, given.pair_vectors,
                           given.n_pair_vectors),
          .check_block_size =
              given.check_block_size != 0 ? static_cast<int>(given.check_block_size) : kMacroblock};
}

std::vector<Vector> coarse_vectors_of(const HeldFrame& frame, const motion::Layout& layout) {
  GstClLookaheadBlockInfo blocks;
  if (!gst_buffer_get_cl_lookahead_block_info(frame.buffer(), &blocks)) return {};
  GstVideoRectangle shown;
  gst_cl_lookahead_block_info_get_visible_area(&blocks, frame.buffer(), &shown);
  const AxisMap across{layout.size.width, shown.x, shown.w};
  const AxisMap down{layout.size.height, shown.y, shown.h};

  const Size grid = layout.grid(kMacroblock);
  std::vector<int> columns(grid.width);
  for (int x = 0; x < grid.width; ++x) {
    columns[x] = across.block_under(layout.region.x + x * kMacroblock);
  }
  std::vector<Vector> coarse_vectors;
  coarse_vectors.reserve(layout.blocks(kMacroblock));
  for (int y = 0; y < grid.height; ++y) {
    const GstClLookaheadVector* row =
        blocks.motion + down.block_under(layout.region.y + y * kMacroblock) * blocks.columns;
    for (const int column : columns) {
      coarse_vectors.push_back({across.scaled(row[column].x), down.scaled(row[column].y)});
    }
  }
  return coarse_vectors;
}

void attach_field(HeldFrame& frame, const motion::Field& field, const motion::Layout& layout) {
  GstClMotionInfo info = {};
  info.frame_number = frame.number;
  info.block_size = layout.settings.block_size;
  info.columns = layout.grid(layout.settings.block_size).width;
  info.rows = layout.grid(layout.settings.block_size).height;
  info.distortion = static_cast<GstClMotionDistortion>(layout.settings.distortion);
  info.has_previous = field.has_previous;
  info.has_next = field.has_next;
  describe_picture(frame, info);
  info.region_x = layout.region.x;
  info.region_y = layout.region.y;
  info.region_width = layout.region.width;
  info.region_height = layout.region.height;
  info.motion = public_vectors(field.forward.motion);
  info.residuals = field.forward.residuals.data();
  info.backward_motion = public_vectors(field.backward.motion);
  info.backward_residuals = field.backward.residuals.data();
  info.blend_residuals = field.blend_residuals.data();
  info.check_block_size = field.check_block_size;
  info.skip_residuals = field.skip_residuals.data();
  info.n_skip_residuals = field.skip_residuals.size();
  info.pair_residuals = field.pair_residuals.data();
  info.n_pair_residuals = field.pair_residuals.size();
  const auto& [intra_16, intra_8, intra_4] = field.intra;
  info.intra_modes_16 = intra_16.modes.data();
  info.intra_residuals_16 = intra_16.residuals.data();
  info.intra_modes_8 = intra_8.modes.data();
  info.intra_residuals_8 = intra_8.residuals.data();
  info.intra_modes_4 = intra_4.modes.data();
  info.intra_residuals_4 = intra_4.residuals.data();
  gst_buffer_set_cl_motion_info(frame.make_writable(), &info, as_owner(field.owner).get());
}

}  // namespace cllookahead
