// How far libx265 should follow the offsets.
#pragma once

#include "gst/lib/plan/quant_offsets.hpp"

namespace cllookahead::x265 {

inline constexpr OffsetTuning kTuning{1.25, 0, -2.6, -0.7, 9.4};

}  // namespace cllookahead::x265
