// GStreamer's x265enc, as clx265bin stands in for it.
#pragma once

#include "gst/lib/bin/stock.hpp"

namespace cllookahead::x265 {

extern const bin::Stock kStock;

}  // namespace cllookahead::x265
