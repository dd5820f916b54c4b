#include "engine/plan/offset_grid.hpp"

#include <algorithm>
#include <numeric>

namespace cllookahead {

namespace {

bool is_analysed_grid(const OffsetGrid& grid, const BlockPlan& blocks) {
  return grid.block_size == kPlanBlockSize && blocks.visible_x == 0 && blocks.visible_y == 0 &&
         blocks.visible_size == grid.size && grid.columns == blocks.columns &&
         grid.rows == blocks.rows;
}

/// The analysed blocks that one block of the grid covers, along one axis.
struct Footprint {
  int first = 0;
  std::vector<float> shares;  ///< They add up to 1.
};

/// `pixels` of the encoded picture show `length` analysed pixels from `start` on.
std::vector<Footprint> footprints(int blocks, double block_size, int pixels, int start,
                                  int length) {
  const auto to_analysed_blocks = [&](double position) {
    return (start + position * length / pixels) / kPlanBlockSize;
  };
  std::vector<Footprint> result(blocks);
  for (int i = 0; i < blocks; ++i) {
    // A row that is all padding, as interlacing can add, repeats the picture's last line.
    const double begin = to_analysed_blocks(std::min(i * block_size, pixels - 1.0));
    const double end = to_analysed_blocks(std::min<double>((i + 1) * block_size, pixels));
    result[i].first = static_cast<int>(begin);
    for (int block = result[i].first; block < end; ++block) {
      const double overlap = std::min(end, block + 1.0) - std::max<double>(begin, block);
      result[i].shares.push_back(static_cast<float>(overlap / (end - begin)));
    }
  }
  return result;
}

}  // namespace

std::vector<float> resample_offsets(const float* offsets, const BlockPlan& blocks,
                                    const OffsetGrid& grid) {
  std::vector<float> result(grid.blocks());
  auto out = result.begin();
  if (!grid.samples.empty()) {
    for (const unsigned block : grid.samples) *out++ = bounded(offsets[block]);
    return result;
  }
  if (is_analysed_grid(grid, blocks)) {
    std::transform(offsets, offsets + result.size(), out, bounded);
    return result;
  }

  const auto across = footprints(grid.columns, grid.block_size, grid.size.width, blocks.visible_x,
                                 blocks.visible_size.width);
  std::vector<float> line(blocks.columns);
  for (const Footprint& down : footprints(grid.rows, grid.block_size, grid.size.height,
                                          blocks.visible_y, blocks.visible_size.height)) {
    std::ranges::fill(line, 0);
    const float* source = offsets + down.first * line.size();
    for (const float share : down.shares) {
      for (float& sum : line) sum += share * bounded(*source++);
    }
    for (const Footprint& span : across) {
      *out++ = std::inner_product(span.shares.begin(), span.shares.end(), &line[span.first], 0.0F);
    }
  }
  return result;
}

}  // namespace cllookahead
