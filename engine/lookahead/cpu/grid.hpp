// Finding blocks and their matches.
#pragma once

#include <cstddef>
#include <cstdint>

#include "engine/lookahead/cpu/routines.hpp"
#include "kernels/lookahead/model.h"

namespace cllookahead::cpu {

constexpr ptrdiff_t block_offset(const model::Level& level, int x, int y) {
  return level.origin + model::kBlock * (y * level.stride + x);
}

constexpr int whole_pixel_offset(const model::Level& level, int x, int y) {
  return (y >> 2) * level.stride + (x >> 2);
}

}  // namespace cllookahead::cpu
