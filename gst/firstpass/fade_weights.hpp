// H.264's explicit weights for P-frames, which x264's second pass reads and never estimates.
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "gst/lib/common/mapped_frame.hpp"
#include "gst/lib/meta/gstcllookaheadmeta.h"

namespace cllookahead {

/// Maps a reference's 8-bit sample s to s x scale / 2^shift + offset.
struct FadeWeight {
  int shift = 0;
  int scale = 1;
  int offset = 0;
};

struct FadeWeights {
  std::optional<FadeWeight> luma;
  std::optional<std::array<FadeWeight, 2>> chroma;  ///< Only with `luma`. They share one shift.
};

/// Compares a few hundred small patches of each I- or P-frame with the places they moved to in the
/// next. The analysis has weights of its own, but none for chroma.
class FadeEstimator {
 public:
  /// The weights from the frame of the last call to this one, along its forward vectors.
  FadeWeights next(const MappedFrame& frame, GstBuffer* buffer,
                   const GstClLookaheadBlockInfo& blocks);

 private:
  std::array<std::vector<float>, 3> reference_;  ///< Each patch's mean, by component.
};

}  // namespace cllookahead
