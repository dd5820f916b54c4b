// libx265 as a codec that follows a plan.
#pragma once

#include "gst/lib/encode/codec.hpp"

namespace cllookahead::x265 {

extern const encode::CodecLibrary kLibrary;

}  // namespace cllookahead::x265
