#include "gst/lib/plan/offset_grid.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace cllookahead {

namespace {

/// To the whole range of QP. The meta allows more, which no analysis gives.
constexpr auto bounded = [](float offset) { return std::clamp(offset, -51.0F, 51.0F); };

bool is_analysed_grid(const OffsetGrid& grid, const GstClLookaheadBlockInfo& blocks,
                      const GstVideoRectangle& area) {
  return grid.block_size == GST_CL_LOOKAHEAD_BLOCK_SIZE && area.x == 0 && area.y == 0 &&
         area.w == grid.width && area.h == grid.height &&
         std::cmp_equal(grid.columns, blocks.columns) && std::cmp_equal(grid.rows, blocks.rows);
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
    return (start + position * length / pixels) / GST_CL_LOOKAHEAD_BLOCK_SIZE;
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

std::vector<float> resample_offsets(GstBuffer* buffer, const OffsetGrid& grid, OffsetField field) {
  GstClLookaheadBlockInfo blocks;
  if (!gst_buffer_get_cl_lookahead_block_info(buffer, &blocks)) return {};
  GstVideoRectangle area;
  gst_cl_lookahead_block_info_get_visible_area(&blocks, buffer, &area);

  if (is_analysed_grid(grid, blocks, area)) {
    std::vector<float> result(grid.blocks());
    std::transform(blocks.*field, blocks.*field + result.size(), result.begin(), bounded);
    return result;
  }

  const auto across = footprints(grid.columns, grid.block_size, grid.width, area.x, area.w);
  std::vector<float> result;
  result.reserve(grid.blocks());
  std::vector<float> line(blocks.columns);
  for (const Footprint& down :
       footprints(grid.rows, grid.block_size, grid.height, area.y, area.h)) {
    std::ranges::fill(line, 0);
    const float* source = blocks.*field + down.first * line.size();
    for (const float share : down.shares) {
      for (float& sum : line) sum += share * bounded(*source++);
    }
    for (const Footprint& span : across) {
      result.push_back(
          std::inner_product(span.shares.begin(), span.shares.end(), &line[span.first], 0.0F));
    }
  }
  return result;
}

}  // namespace cllookahead
