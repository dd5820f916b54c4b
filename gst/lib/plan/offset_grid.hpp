// Maps the plan's QP offsets onto the blocks of an encoded picture.
#pragma once

#include <vector>

#include "gst/lib/meta/gstcllookaheadmeta.h"

namespace cllookahead {

/// The blocks for which an encoder takes offsets. They may reach past the picture.
struct OffsetGrid {
  int width = 0;  ///< Of the picture in pixels, without padding.
  int height = 0;
  int columns = 0;
  int rows = 0;
  int block_size = GST_CL_LOOKAHEAD_BLOCK_SIZE;

  [[nodiscard]] size_t blocks() const { return static_cast<size_t>(columns) * rows; }
  bool operator==(const OffsetGrid&) const = default;
};

using OffsetField = const gfloat* GstClLookaheadBlockInfo::*;

/// The picture of `buffer` may have been scaled since the analysis. Each block of `grid` gets the
/// mean of what it covers. Empty if there is no well-formed block meta.
std::vector<float> resample_offsets(
    GstBuffer* buffer, const OffsetGrid& grid,
    OffsetField field = &GstClLookaheadBlockInfo::propagation_offsets);

}  // namespace cllookahead
