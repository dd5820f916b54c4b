// Schedules MB-tree propagation: the order in which frames pass importance to their references.
#pragma once

#include <span>

#include "engine/lookahead/window.hpp"

namespace cllookahead {

/// Finalizes the first `finalized` frames of a planned window. With `propagates` off, it has no
/// waves. It expects the stream to go on for `horizon` frames beyond the window.
Finalization schedule_propagation(std::span<const PlannedFrame> window, int finalized,
                                  bool propagates, int horizon = 0);

}  // namespace cllookahead
