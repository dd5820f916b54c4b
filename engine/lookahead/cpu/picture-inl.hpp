// The stages that look at one frame: half resolution with AQ, and the pyramid.

#include <hwy/highway.h>

#include <array>

#include "engine/lookahead/cpu/next_row.hpp"
#include "engine/lookahead/cpu/routines.hpp"
#include "engine/simd/plain_tile.hpp"

HWY_BEFORE_NAMESPACE();
namespace cllookahead::cpu::HWY_NAMESPACE {

template <typename Tile>
void halve_row(const LumaStrip& source, const model::Level& level, int y, int aq_strength,
               uint8_t* frame, StatsArrays stats, LumaSums& sums) {
  using namespace model;
  const auto [pixels, stride, first, end] = source;
  const int count = end - first;
  for (int row = 0; row < kSourceBlock; ++row) {
    const uint8_t* upper = pixels + row * stride;
    for (int x = 0; x < count * kSourceBlock; x += NextRow::kLine)
      __builtin_prefetch(upper + (kSourceBlock + 1) * stride + x, 0, 2);
    uint8_t* whole = frame + block_offset(level, first, y) + row / 2 * level.stride +
                     row % 2 * 2 * level.plane_bytes;
    Tile::halve(upper, upper + stride, count * kBlock, whole, whole + level.plane_bytes);
  }

  std::array<BlockSums, kMaxPictureSide / kSourceBlock> blocks;
  for (int x = 0; x < count; x += 2) Tile::sum_pair(pixels + x * kSourceBlock, stride, &blocks[x]);
  const NextRow next_blocks(frame, level, kBlock * (y + 1), first, count, kPhases);
  stats = stats + (y * level.columns + first);
  for (int x = 0; x < count; ++x) {
    next_blocks.prefetch(x);
    const BlockStats block = block_stats(blocks[x].sum, blocks[x].squares, aq_strength);
    stats.aq_offsets[x] = block.aq_offset;
    stats.aq_factors[x] = block.aq_factor;
  }
  for (int x = 0; x < count; ++x) {
    sums.sum += blocks[x].sum;
    sums.squares += blocks[x].squares;
  }
}

template <typename Tile>
void shrink(const model::Level& finer, const model::Level& level, uint8_t* frame) {
  for (int y = 0; y < level.rows * model::kBlock; ++y) {
    Tile::shrink(frame + finer.origin + (2 * y - 1) * finer.stride - 1, finer.stride,
                 level.columns * model::kBlock, frame + level.origin + y * level.stride);
  }
}

}  // namespace cllookahead::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
