// How far libx265 should follow the offsets.
#pragma once

#include "gst/plan/quant_offsets.hpp"

namespace cllookahead::x265 {

inline constexpr OffsetTuning kTuning{1.35, 0.1, -2, -0.2, 9.2};

}  // namespace cllookahead::x265
