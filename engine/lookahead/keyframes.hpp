// Places the intra frames.
#pragma once

#include <cstdint>
#include <span>

#include "engine/lookahead/window.hpp"

namespace cllookahead {

/// Makes each frame an IDR, an I or a P on the frame before. `last_idr` is the latest before the
/// window.
void place_keyframes(std::span<PlannedFrame> window, int64_t last_idr,
                     const PlanSettings& settings);

}  // namespace cllookahead
