// Takes back the exported vectors that only follow a change of light.

#include <hwy/highway.h>

#include "engine/lookahead/cpu/routines.hpp"
#include "kernels/light.h"

HWY_BEFORE_NAMESPACE();
namespace cllookahead::cpu::HWY_NAMESPACE {

/// `field` is at full size, twice that of the pass's level.
template <typename Tile>
void discount_light(const SearchPass& pass, const model::Light& light, model::Motion* field) {
  using namespace model;
  const Level level = pass.level;
  for (int y = 0; y < level.rows; ++y) {
    for (int x = 0; x < level.columns; ++x, ++field) {
      const Motion motion = make_motion(field->x / 2, field->y / 2);
      if (same_motion(motion, {})) continue;
      const Tile own = Tile::load(pass.frame + block_offset(level, x, y), level.stride);
      const uint8_t* home = pass.reference + block_offset(level, x, y);
      const Tile match =
          Tile::load(home + half_pixel_offset(level, motion.x, motion.y, 0), level.stride)
              .average(
                  Tile::load(home + half_pixel_offset(level, motion.x, motion.y, 1), level.stride));
      if (is_only_light(light, own.pair_sums(Tile::load(home, level.stride)), own.pair_sums(match),
                        kTileBits)) {
        *field = {};
      }
    }
  }
}

}  // namespace cllookahead::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
