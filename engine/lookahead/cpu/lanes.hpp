// One number for each of a run of neighbouring blocks. The compiler vectorizes loops over these.
#pragma once

#include <array>

namespace cllookahead::cpu {

/// Divides the rows of the usual sizes, from 640 to 3840 pixels wide.
inline constexpr int kRunBlocks = 40;

/// Lanes past the end of a short run hold harmless values, and no pixels are read for them. As a
/// mask, each lane is -1 or 0.
using Lanes = std::array<int, kRunBlocks>;

constexpr int mask_of(bool holds) { return holds ? -1 : 0; }

}  // namespace cllookahead::cpu
