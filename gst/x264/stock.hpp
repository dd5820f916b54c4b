// GStreamer's x264enc, as clx264bin stands in for it.
#pragma once

#include "gst/lib/bin/stock.hpp"

namespace cllookahead::x264 {

/// The values of `pass`.
enum Pass { kConstantBitrate = 0, kConstantQuantizer = 4, kConstantQuality = 5, kFirstPass = 17 };

const std::vector<bin::Property>& stock_properties();

extern const bin::Stock kStock;

}  // namespace cllookahead::x264
