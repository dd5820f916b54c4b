// The lookahead's front door.
#pragma once

#include <cstdint>

#include "engine/core/luma.hpp"
#include "engine/core/resources.hpp"
#include "engine/core/worker.hpp"
#include "engine/lookahead/results.hpp"
#include "engine/lookahead/settings.hpp"

namespace cllookahead {

struct InputFrame {
  LumaView luma;
  int64_t duration_ns = 0;  ///< 0 if unknown.
  bool keyframe = false;    ///< Forced, or on the segment grid: an IDR whatever the minimum says.
  int frames_to_keyframe = 0;  ///< How far ahead the next such frame is expected; 0 if none is.
  ChromaViews chroma = {};
};

/// Analyses and plans frames. The first, and the first after a reset, is an IDR. Frames pushed
/// after a drain continue the same GOP.
class Lookahead : public Worker<InputFrame, FrameResult> {
 public:
  /// Builds the programs and reserves the memory, so that most faults show before the first frame.
  Lookahead(Size size, const LookaheadSettings& settings, const Resources& resources);

  /// What `delay()` would be, without making an engine. 0 at depth 0.
  static int delay_for(Size size, const LookaheadSettings& settings, const Resources& resources);
};

}  // namespace cllookahead
