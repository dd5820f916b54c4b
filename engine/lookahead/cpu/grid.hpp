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

/// The vectors behind one of the inter modes.
inline model::MotionPair mode_motion(int mode, const CostInputs& inputs, int x, int y) {
  using namespace model;
  const int block = y * inputs.level.columns + x;
  if (mode == kModeBlendDirect) {
    return direct_motion(inputs.direct[block].motion, inputs.direct_scale, inputs.level, x, y);
  }
  MotionPair pair{};
  if (mode == kModeForward || mode == kModeBlend) pair.forward = inputs.forward[block].motion;
  if (mode == kModeBackward || mode == kModeBlend) pair.backward = inputs.backward[block].motion;
  return pair;
}

}  // namespace cllookahead::cpu
