// The start of a search, at the coarsest level: the exhaustive scan and the test of a fade weight.

#include <hwy/highway.h>

#include <algorithm>
#include <array>

#include "engine/lookahead/cpu/routines.hpp"
#include "engine/lookahead/settings.hpp"
#include "engine/simd/plain_tile.hpp"

HWY_BEFORE_NAMESPACE();
namespace cllookahead::cpu::HWY_NAMESPACE {

/// The blocks of a strip try each vector together, as they then lie side by side in both frames.
/// A key is cost << 16 | dy << 8 | dx, so that a tie goes to the first vector in raster order.
template <typename Tile>
void scan(const SearchPass& pass, int radius, MotionField& field) {
  using namespace model;
  constexpr int kMaxRadius = kMaxSearchRange >> kLevels;
  constexpr uint32_t kOutside = 1U << 31;
  const Level level = pass.level;
  const ptrdiff_t stride = level.stride;
  const auto key_of = [&](int step, int place) {
    return static_cast<uint32_t>(pass.lambda * difference_bits(4 * step) << 16 | (step + radius)
                                                                                     << place);
  };
  for (int first = 0; first < level.columns; first += kStripTiles) {
    std::array<StripKeys, 2 * kMaxRadius + 1> across;
    for (int dx = -radius; dx <= radius; ++dx) {
      for (int i = 0; i < kStripTiles; ++i) {
        const int end = kBlock * (first + i + 1) + dx;
        const bool touches = end >= 0 && end <= kBlock * (level.columns + 1);
        across[dx + radius][i] = touches ? key_of(dx, 0) : kOutside;
      }
    }
    for (int y = 0; y < level.rows; ++y) {
      const ptrdiff_t home = block_offset(level, first, y);
      Strip own;
      for (int row = 0; row < kBlock; ++row) {
        for (int x = 0; x < kStripTiles * kBlock; ++x)
          own[row][x] = weighed_pixel(pass.frame[home + row * stride + x], pass.fade.of_block);
      }
      StripKeys least;
      least.fill(kOutside);
      for (int dy = max(-radius, -kBlock * (y + 1)); dy <= min(radius, kBlock * (level.rows - y));
           ++dy) {
        Tile::scan_strip(own, pass.reference + home + dy * stride - radius, stride,
                         std::span(across).first(2 * radius + 1), key_of(dy, 8), least);
      }
      for (int i = 0; i < min(kStripTiles, level.columns - first); ++i) {
        const auto key = static_cast<int>(least[i]);
        field.row(y)[first + i] =
            make_motion(4 * ((key & 0xff) - radius), 4 * ((key >> 8 & 0xff) - radius));
      }
    }
  }
  for (int y = 0; y < level.rows; ++y) field.repeat_ends(y);
}

template <typename Tile>
bool fade_helps(const SearchPass& pass, const MotionField& field) {
  const model::Level& level = pass.level;
  const model::Weight weight = pass.fade.of_reference;
  uint64_t plain = 0;
  uint64_t weighted = 0;
  for (int y = 0; y < level.rows; ++y) {
    for (int x = 0; x < level.columns; ++x) {
      const model::Motion motion = field.row(y)[x];
      const Tile own = Tile::load(pass.frame + block_offset(level, x, y), level.stride);
      const uint8_t* home = pass.reference + block_offset(level, x, y);
      const Tile moved =
          Tile::load(home + whole_pixel_offset(level, motion.x, motion.y), level.stride);
      plain += own.sad(moved);
      weighted += std::min(own.sad(moved.weighed(weight)),
                           own.sad(Tile::load(home, level.stride).weighed(weight)));
    }
  }
  return model::fade_weight_wins(weighted, plain);
}

}  // namespace cllookahead::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
