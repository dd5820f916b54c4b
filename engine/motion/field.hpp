// What the motion estimator finds out about a frame.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <span>

#include "engine/core/vector.hpp"

namespace cllookahead::motion {

/// The residual of a check that was not asked for, or whose reference does not exist.
inline constexpr uint32_t kUnchecked = UINT32_MAX;

inline constexpr std::array kIntraSizes = {16, 8, 4};

/// Zero where the reference does not exist.
struct Matches {
  std::span<const Vector> motion;
  std::span<const uint32_t> residuals;
};

struct IntraChoices {
  std::span<const uint8_t> modes;  ///< As H.264 numbers them.
  std::span<const uint32_t> residuals;
};

/// Arrays of blocks are row-major over the region. Those that were not asked for are empty. They
/// never change, and live as long as `owner`.
struct Field {
  bool has_previous = false;
  bool has_next = false;
  Matches forward;                            ///< In the frame before.
  Matches backward;                           ///< In the frame after.
  std::span<const uint32_t> blend_residuals;  ///< Of those two matches, blended.
  int check_block_size = 16;
  std::span<const uint32_t> skip_residuals;  ///< [macroblock][8][check block]
  std::span<const uint32_t> pair_residuals;  ///< [macroblock][4][check block]
  std::array<IntraChoices, kIntraSizes.size()> intra;
  std::shared_ptr<const void> owner;
};

}  // namespace cllookahead::motion
