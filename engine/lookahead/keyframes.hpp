// Places the intra frames.
#pragma once

#include <span>

#include "engine/lookahead/window.hpp"
#include "engine/plan/keyframe_interval.hpp"

namespace cllookahead {

/// Whether prediction saves next to nothing.
bool is_nearly_intra(FrameCosts costs);
/// Whether it saves so little that a next frame which is nearly all intra is nothing new.
bool is_poorly_predicted(FrameCosts costs);

/// Makes each frame an IDR, an I or a P on the frame before. `interval` has counted the frames
/// before the window.
void place_keyframes(std::span<PlannedFrame> window, KeyframeInterval interval,
                     const PlanSettings& settings);

}  // namespace cllookahead
