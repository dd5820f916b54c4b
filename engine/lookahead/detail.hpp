// The detail that is too fine for the half-resolution costs to see.
#pragma once

#include <cstdint>

#include "engine/core/luma.hpp"
#include "engine/lookahead/results.hpp"

namespace cllookahead {

/// Estimates it from short runs of pixels, on the host, so that it is the same for every back end.
/// That takes as long as a GPU needs for a frame, so it is done only now and then. In between, the
/// detail is taken to follow the intra cost.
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
