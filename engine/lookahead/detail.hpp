// The detail that is too fine for the half-resolution costs to see.
#pragma once

#include <cstdint>

#include "engine/core/luma.hpp"
#include "engine/lookahead/results.hpp"

namespace cllookahead {

/// Estimates the detail from short runs of pixels, on the host, so that it is the same for every
/// back end. That takes as long as a GPU needs for a frame. So it measures only on intra frames,
/// every 24 frames, or when the intra cost has changed by a quarter, and scales by the intra cost
/// in between.
class DetailTracker {
 public:
  /// For each frame in display order, from an intra frame on.
  Detail next(const LumaView& luma, const FrameResult& result);

 private:
  Detail measured_;
  double measured_intra_cost_ = 1;
  int frames_since_ = 0;
  uint32_t measurements_ = 0;
};

}  // namespace cllookahead
