// The order in which frames pass their worth back to their references.
#pragma once

#include <span>

#include "engine/decide/window.hpp"

namespace cllookahead {

/// Settles the first `settled` frames of a planned window. With `propagates` off, it has no waves.
Settlement schedule_propagation(std::span<const PlannedFrame> window, int settled, bool propagates);

}  // namespace cllookahead
