// Maps the plan's QP offsets onto the blocks of an encoded picture.
#pragma once

#include <algorithm>
#include <concepts>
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

/// Clamps to the whole range of QP. The meta allows more, which no analysis gives.
inline constexpr auto bounded = [](float offset) { return std::clamp(offset, -51.0F, 51.0F); };

/// `offsets` is an array of `blocks`. The picture may have been scaled since the analysis, so each
/// block of `grid` gets the mean of what it covers.
std::vector<float> resample_offsets(const float* offsets, const BlockPlan& blocks,
                                    const OffsetGrid& grid);

/// The same for offsets that are computed, which `offset_of` does for no more blocks than it must.
std::vector<float> resample_offsets(const std::invocable<size_t> auto& offset_of,
                                    const BlockPlan& blocks, const OffsetGrid& grid) {
  std::vector<float> offsets(grid.samples.empty()
                                 ? static_cast<size_t>(blocks.columns) * blocks.rows
                                 : grid.samples.size());
  if (grid.samples.empty()) {
    for (size_t block = 0; block < offsets.size(); ++block) offsets[block] = offset_of(block);
    return resample_offsets(offsets.data(), blocks, grid);
  }
  for (size_t i = 0; i < offsets.size(); ++i) offsets[i] = bounded(offset_of(grid.samples[i]));
  return offsets;
}

}  // namespace cllookahead
