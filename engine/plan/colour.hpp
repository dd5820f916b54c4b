// What the chroma adds to a frame's cost. The analysis sees only the luma, and the rate model knows
// only the chroma that ordinarily comes with it.
#pragma once

#include <vector>

#include "engine/core/luma.hpp"
#include "engine/plan/rate_curve.hpp"

namespace cllookahead {

/// Mean differences between 8-bit chroma samples, beyond those that the luma accounts for.
struct ColourLoad {
  /// Adds a guess at its bits to those of a frame whose blocks need not be known, and makes the
  /// error that of the worse plane. predict_bits() does better with the blocks.
  void add_to(Demand& frame, FrameType type, Size size) const;

  double detail = 0;         ///< Between neighbours.
  double change = 0;         ///< From the last I- or P-frame.
  double change_detail = 0;  ///< Between the changes of neighbours.
  /// Of the chroma's whole change, `change_detail` over `change`: near 0 for a change of tint, and
  /// the root of 2 for noise.
  double roughness = 0;
};

/// Reads the same few thousand samples of each frame, whatever its size.
class ColourMeter {
 public:
  /// For each frame in display order.
  ColourLoad next(const LumaView& luma, const ChromaViews& chroma, FrameType type = FrameType::kP);

 private:
  /// Of one plane: the samples of the last I- or P-frame.
  std::array<std::vector<uint8_t>, 3> before_;
};

}  // namespace cllookahead
