// The start of a search, at the coarsest level: the exhaustive scan and the test of a fade weight.
#if defined(CLLOOKAHEAD_SCAN_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef CLLOOKAHEAD_SCAN_INL
#undef CLLOOKAHEAD_SCAN_INL
#else
#define CLLOOKAHEAD_SCAN_INL
#endif

#include <hwy/highway.h>

#include <algorithm>

#include "engine/cpu/grid.hpp"
#include "engine/cpu/plain_tile.hpp"
#include "engine/settings.hpp"

HWY_BEFORE_NAMESPACE();
namespace cllookahead::cpu::HWY_NAMESPACE {

template <typename Tile>
void scan(const SearchPass& pass, int radius, model::Motion* field) {
  using namespace model;
  const Level level = pass.level;
  const ptrdiff_t stride = level.stride;
  // Each is a cost, then a position, so that the least of them is also the first of equals.
  constexpr int kWidest = kMaxSearchRange >> kLevels;
  std::array<uint32_t, 2 * kWidest + 1> prices;
  for (int d = -radius; d <= radius; ++d)
    prices[radius + d] = pass.lambda * difference_bits(4 * d) << 16;

  for (int y = 0; y < level.rows; ++y) {
    for (int x = 0; x < level.columns; ++x) {
      Tile own = Tile::load(pass.frame + block_offset(level, x, y), stride);
      if (is_fade(pass.fade)) own = own.weighed(pass.fade.of_block);
      const uint8_t* corner = pass.reference + block_offset(level, x, y) - radius * (stride + 1);
      const Motion low = clamp_motion(make_motion(-4 * radius, -4 * radius), level, x, y);
      const Motion high = clamp_motion(make_motion(4 * radius, 4 * radius), level, x, y);
      const int last = radius + high.x / 4;
      uint32_t least = UINT32_MAX;
      for (int row = radius + low.y / 4; row <= radius + high.y / 4; ++row) {
        uint32_t in_row = UINT32_MAX;
        for (int column = radius + low.x / 4; column <= last; column += 2) {
          const int next = std::min(column + 1, last);
          const SadPair sads = own.sads(Tile::load(corner + row * stride + column, stride),
                                        Tile::load(corner + row * stride + next, stride));
          in_row = min<uint32_t>(in_row, (sads.first << 16) + prices[column] + column);
          in_row = min<uint32_t>(in_row, (sads.second << 16) + prices[next] + next);
        }
        least = min<uint32_t>(least, in_row + prices[row] + (row << 8));
      }
      *field++ = make_motion(4 * (static_cast<int>(least & 0xff) - radius),
                             4 * (static_cast<int>(least >> 8 & 0xff) - radius));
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
  return model::fade_pays(weighted, plain);
}

}  // namespace cllookahead::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif
