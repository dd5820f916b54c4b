// Maps the plan's QP offsets onto the blocks of an encoded picture.
#pragma once

#include <vector>

#include "engine/plan/frame_plan.hpp"

namespace cllookahead {

/// The blocks for which an encoder takes offsets. They may reach past the picture.
struct OffsetGrid {
  Size size;  ///< Of the picture, without padding.
  int columns = 0;
  int rows = 0;
  int block_size = kPlanBlockSize;
  /// If not empty, the grid is just these analysed blocks, and the other members are unused.
  std::vector<unsigned> samples;

  [[nodiscard]] size_t blocks() const {
    return samples.empty() ? static_cast<size_t>(columns) * rows : samples.size();
  }
  bool operator==(const OffsetGrid&) const = default;
};

/// `offsets` is an array of `blocks`. The picture may have been scaled since the analysis, so each
/// block of `grid` gets the mean of what it covers.
std::vector<float> resample_offsets(const float* offsets, const BlockPlan& blocks,
                                    const OffsetGrid& grid);

}  // namespace cllookahead
