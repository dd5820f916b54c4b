// What the chroma adds to a frame's cost. The analysis sees only the luma, and the rate model knows
// only the chroma that ordinarily comes with it.
#pragma once

#include <vector>

#include "engine/core/luma.hpp"
#include "engine/plan/rate_curve.hpp"

namespace cllookahead {

/// Mean differences between 8-bit chroma samples, beyond those that the luma accounts for.
struct ColourLoad {
  /// Adds its bits to those of a frame of this size, and makes the error that of the worse plane.
  void add_to(Demand& frame, FrameType type, Size size) const;

  double detail = 0;  ///< Between neighbours.
  double change = 0;  ///< From the frame before.
};

/// Reads the same few thousand samples of each frame, whatever its size.
class ColourMeter {
 public:
  /// For each frame in display order.
  ColourLoad next(const LumaView& luma, const ChromaViews& chroma);

 private:
  /// Of one plane: the samples of the frame before.
  std::array<std::vector<uint8_t>, 3> before_;
};

}  // namespace cllookahead
