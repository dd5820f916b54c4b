// How far libx265 should follow the offsets.
#pragma once

#include "gst/encode/options.hpp"
#include "gst/plan/quant_offsets.hpp"

namespace cllookahead::x265 {

constexpr OffsetTuning tuning_for(const encode::Options&) { return {1.3, 0, -2.5, 0, 7}; }

}  // namespace cllookahead::x265
