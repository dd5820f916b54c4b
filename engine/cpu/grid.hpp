// Finding blocks, their matches and their vectors' prices.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "engine/cpu/routines.hpp"
#include "kernels/model.h"

namespace cllookahead::cpu {

constexpr ptrdiff_t block_offset(const model::Level& level, int x, int y) {
  return level.origin + model::kBlock * (y * level.stride + x);
}

/// From a block's own position to the two half-pixel samples whose mean is a quarter-pixel match.
class MatchOffsets {
 public:
  explicit MatchOffsets(const model::Level& level) : stride_(level.stride) {
    const auto half_pixel = [&](int x, int y) {
      return ((x & 1) + 2 * (y & 1)) * level.plane_bytes + (y >> 1) * level.stride + (x >> 1);
    };
    for (int y = 0; y < 4; ++y) {
      for (int x = 0; x < 4; ++x) {
        fractions_[4 * y + x] = {half_pixel(x >> 1, y >> 1),
                                 half_pixel((x + 1) >> 1, (y + 1) >> 1)};
      }
    }
  }

  [[nodiscard]] ptrdiff_t stride() const { return stride_; }
  [[nodiscard]] ptrdiff_t whole(int x, int y) const { return (y >> 2) * stride_ + (x >> 2); }
  [[nodiscard]] const std::array<ptrdiff_t, 2>& fraction(int x, int y) const {
    return fractions_[4 * (y & 3) + (x & 3)];
  }

 private:
  ptrdiff_t stride_;
  std::array<std::array<ptrdiff_t, 2>, 16> fractions_{};
};

/// Beyond the difference of any two vectors at the widest search range.
inline constexpr int kLongestDifference = 4096;

/// model::difference_bits as a table, as counting zeros is slow on some processors.
inline constexpr auto kDifferenceBits = [] {
  std::array<uint8_t, 2 * kLongestDifference> bits{};
  for (int i = 0; i < 2 * kLongestDifference; ++i) {
    bits[i] = model::difference_bits(i - kLongestDifference);
  }
  return bits;
}();

/// Indexed by a vector component, gives its bits against `predictor`.
inline const uint8_t* bits_against(int predictor) {
  return kDifferenceBits.data() + kLongestDifference - predictor;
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
