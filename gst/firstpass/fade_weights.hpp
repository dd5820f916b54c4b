// H.264's explicit weights for P-frames, which x264's second pass reads and never estimates.
#pragma once

#include <array>
#include <vector>

#include "engine/plan/x264_stats.hpp"
#include "gst/lib/common/mapped_frame.hpp"

namespace cllookahead {

/// Compares a few hundred small patches of each I- or P-frame with the places they moved to in the
/// next. The analysis has weights of its own, but none for chroma.
class FadeEstimator {
 public:
  /// The weights from the frame of the last call to this one, along its forward vectors.
  FadeWeights next(const MappedFrame& frame, const BlockPlan& blocks);

 private:
  std::array<std::vector<float>, 3> reference_;  ///< Each patch's mean, by component.
};

}  // namespace cllookahead
