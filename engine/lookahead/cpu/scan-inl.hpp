// The start of a search, at the coarsest level: the exhaustive scan and the test of a fade weight.

#include <hwy/highway.h>

#include <algorithm>
#include <array>

#include "engine/core/luma.hpp"
#include "engine/lookahead/cpu/routines.hpp"
#include "engine/simd/plain_tile.hpp"

HWY_BEFORE_NAMESPACE();
namespace cllookahead::cpu::HWY_NAMESPACE {

/// All blocks of a row try each vector together, as they then lie side by side in both frames.
template <typename Tile>
void scan(const SearchPass& pass, int radius, model::Motion* field) {
  using namespace model;
  const Level level = pass.level;
  const int lambda = pass.lambda;
  const ptrdiff_t stride = level.stride;
  constexpr int kMaxColumns = kMaxPictureSide / (kSourceBlock << (kLevels - 1));
  std::array<uint8_t, (kBlock + 1) * (kBlock * kMaxColumns + 2 * kPad)> own;
  std::array<uint64_t, kMaxColumns> sads{};

  for (int y = 0; y < level.rows; ++y) {
    const ptrdiff_t home = block_offset(level, 0, y);
    const Weight weight = pass.fade.of_block;
    for (int i = 0; i < (kBlock + 1) * stride; ++i)
      own[i] = weighed_pixel(pass.frame[home + i], weight);
    // Each is cost << 16 | dy << 8 | dx, so that a tie goes to the first vector in raster order.
    std::array<int, kMaxColumns> least;
    least.fill(INT32_MAX);
    for (int dy = max(-radius, -kBlock * (y + 1)); dy <= min(radius, kBlock * (level.rows - y));
         ++dy) {
      for (int dx = -radius; dx <= radius; ++dx) {
        Tile::strip_sads(own.data(), pass.reference + home + dy * stride + dx, stride,
                         level.columns, sads.data());
        const int price = lambda * (difference_bits(4 * dx) + difference_bits(4 * dy));
        const int key = price << 16 | (dy + radius) << 8 | (dx + radius);
        for (int x = 0; x < ((level.columns + 7) & ~7); ++x) {
          const bool touches = static_cast<unsigned>(kBlock * (x + 1) + dx) <=
                               static_cast<unsigned>(kBlock * (level.columns + 1));
          least[x] =
              min(least[x], ((static_cast<int>(sads[x]) << 16) + key) | (touches ? 0 : INT32_MAX));
        }
      }
    }
    for (int x = 0; x < level.columns; ++x) {
      *field++ =
          make_motion(4 * ((least[x] & 0xff) - radius), 4 * ((least[x] >> 8 & 0xff) - radius));
    }
  }
}

template <typename Tile>
bool fade_helps(const SearchPass& pass, const model::Motion* field) {
  const model::Level& level = pass.level;
  const model::Weight weight = pass.fade.of_reference;
  uint64_t plain = 0;
  uint64_t weighted = 0;
  for (int y = 0; y < level.rows; ++y) {
    for (int x = 0; x < level.columns; ++x, ++field) {
      const Tile own = Tile::load(pass.frame + block_offset(level, x, y), level.stride);
      const uint8_t* home = pass.reference + block_offset(level, x, y);
      const Tile moved =
          Tile::load(home + whole_pixel_offset(level, field->x, field->y), level.stride);
      plain += own.sad(moved);
      weighted += std::min(own.sad(moved.weighed(weight)),
                           own.sad(Tile::load(home, level.stride).weighed(weight)));
    }
  }
  return model::fade_weight_wins(weighted, plain);
}

}  // namespace cllookahead::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
