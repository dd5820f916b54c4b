// Places the intra frames.
#pragma once

#include <span>

#include "engine/lookahead/window.hpp"
#include "engine/plan/keyframe_interval.hpp"

namespace cllookahead {

/// Makes each frame an IDR, an I or a P on the frame before. `interval` has counted the frames
/// before the window.
void place_keyframes(std::span<PlannedFrame> window, KeyframeInterval interval,
                     const PlanSettings& settings);

}  // namespace cllookahead
