#include "engine/lookahead/cpu/pyramid.hpp"

#include <cstring>
#include <vector>

#include "kernels/lookahead/model.h"

namespace cllookahead::cpu {
namespace {

using namespace model;

void pad_plane(uint8_t* plane, const Level& level) {
  const int width = level.columns * kBlock;
  const int height = level.rows * kBlock;
  for (int y = 0; y < height; ++y) {
    uint8_t* row = plane + y * level.stride;
    std::memset(row - kPad, row[0], kPad);
    std::memset(row + width, row[width - 1], kPad);
  }
  uint8_t* top = plane - kPad;
  uint8_t* bottom = top + (height - 1) * level.stride;
  for (int y = 1; y <= kPad; ++y) {
    std::memcpy(top - y * level.stride, top, level.stride);
    std::memcpy(bottom + y * level.stride, bottom, level.stride);
  }
}

}  // namespace

void Pyramid::halve(const LumaView& luma, int aq_strength, int first, int end) const {
  const Level& base = geometry.base();
  const size_t stride = geometry.staged_stride;
  // One row more than is filled, for the vector loads that run past the last.
  std::vector<uint8_t> padded((kSourceBlock + 2) * stride);
  for (int y = first; y < end; ++y) {
    // 8-bit planar luma is read in place, four blocks at a time. Halving reads one pixel past a
    // block, so blocks at the right and bottom edges go through a padded copy.
    const int top = y * kSourceBlock;
    const bool in_place = luma.is_plain() && top + kSourceBlock < luma.size.height;
    const int split = in_place ? (luma.size.width - 1) / (4 * kSourceBlock) * 4 : 0;
    row_sums[y] = {};
    routines.halve_row({luma.data + top * luma.stride, luma.stride, 0, split}, base, y, aq_strength,
                       frame, stats, row_sums[y]);

    const int left = split * kSourceBlock;
    const LumaView rest = luma.part(left, 0, {luma.size.width - left, luma.size.height});
    for (int row = 0; row <= kSourceBlock; ++row) {
      // `halve_row` prefetches only what it reads in place.
      __builtin_prefetch(rest.data + (top + kSourceBlock + row) * luma.stride);
      read_padded_row(rest, top + row, {&padded[row * stride], stride - left});
    }
    routines.halve_row({padded.data(), geometry.staged_stride, split, base.columns}, base, y,
                       aq_strength, frame, stats, row_sums[y]);
  }
}

Moments Pyramid::complete() const {
  const auto& levels = geometry.levels;
  for (int phase = 0; phase < kPhases; ++phase) {
    pad_plane(frame + levels[0].origin + phase * levels[0].plane_bytes, levels[0]);
  }
  for (int level = 1; level < kLevels; ++level) {
    routines.shrink(levels[level - 1], levels[level], frame);
    pad_plane(frame + levels[level].origin, levels[level]);
  }
  uint64_t sum = 0;
  uint64_t squares = 0;
  for (const LumaSums& row : std::span(row_sums, levels[0].rows)) {
    sum += row.sum;
    squares += row.squares;
  }
  return frame_moments(sum, squares, block_count(levels[0]));
}

}  // namespace cllookahead::cpu
