// H.265's formats, profiles and levels in caps.
#pragma once

#include "gst/lib/encode/caps.hpp"
#include "gst/x265/levels.hpp"

namespace cllookahead::x265 {

/// Only the bit depths that libx265 was built for.
extern const encode::CodecFormats kFormats;

LevelChoices accepted_levels(const encode::StreamFormat& format);

}  // namespace cllookahead::x265
