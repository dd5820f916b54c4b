// The detail that is too fine for the half-resolution costs to see.
#pragma once

#include <cstdint>

#include "engine/core/luma.hpp"
#include "engine/lookahead/results.hpp"

namespace cllookahead {

/// Estimated from short runs of pixels, at places that move with `frame`. It is done on the host,
/// so it is the same for every back end.
Detail measure_detail(const LumaView& luma, int64_t frame);

}  // namespace cllookahead
