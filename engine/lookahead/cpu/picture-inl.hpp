// The stages that look at one frame: half resolution with AQ, and the pyramid.

#include <hwy/highway.h>

#include <array>

#include "engine/core/luma.hpp"
#include "engine/lookahead/cpu/routines.hpp"

HWY_BEFORE_NAMESPACE();
namespace cllookahead::cpu::HWY_NAMESPACE {

template <typename Tile>
void halve_row(const LumaStrip& source, const model::Level& level, int y, int aq_strength,
               uint8_t* frame, model::BlockStats* stats) {
  using namespace model;
  const auto [pixels, stride, first, end] = source;
  for (int row = 0; row < kSourceBlock; ++row) {
    uint8_t* whole = frame + block_offset(level, first, y) + row / 2 * level.stride +
                     row % 2 * 2 * level.plane_bytes;
    Tile::halve(pixels + row * stride, pixels + (row + 1) * stride, (end - first) * kBlock, whole,
                whole + level.plane_bytes);
  }
  // Halving is bound by memory and summing is not, so each block prefetches its share of the next
  // row: one cache line of each phase, and four of the luma.
  const uint8_t* next_blocks = frame + block_offset(level, 0, y + 1);
  const uint8_t* next_luma = pixels + (kSourceBlock + 1) * stride;
  for (int x = first; x < end; ++x) {
    for (int i = 0; i < kPhases; ++i) {
      __builtin_prefetch(next_blocks + i * level.plane_bytes + 64 * x, 0, 2);
      __builtin_prefetch(next_luma + (x % 4 * 4 + i) * stride + (x - first) / 4 * 64, 0, 2);
    }
    const auto [sum, squares] = Tile::sums(pixels + (x - first) * kSourceBlock, stride);
    stats[y * level.columns + x] = block_stats(sum, squares, aq_strength);
  }
}

/// The [1 3 3 1] filter. The compiler vectorizes these loops for each target by itself.
inline void shrink(const model::Level& finer, const model::Level& level, uint8_t* frame) {
  const int width = level.columns * model::kBlock;
  const ptrdiff_t stride = finer.stride;
  std::array<uint16_t, kMaxPictureSide / 2 + 2> columns;
  for (int y = 0; y < level.rows * model::kBlock; ++y) {
    const uint8_t* top = frame + finer.origin + (2 * y - 1) * stride - 1;
    for (int x = 0; x < 2 * width + 2; ++x) {
      columns[x] = top[x] + 3 * (top[stride + x] + top[2 * stride + x]) + top[3 * stride + x];
    }
    uint8_t* out = frame + level.origin + y * level.stride;
    for (int x = 0; x < width; ++x) {
      const uint16_t* four = &columns[2 * x];
      out[x] = static_cast<uint16_t>(four[0] + 3 * (four[1] + four[2]) + four[3] + 32) >> 6;
    }
  }
}

}  // namespace cllookahead::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
