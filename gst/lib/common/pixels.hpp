// Describes a mapped frame's pixels to the engine's reader, read_row().
#pragma once

#include "engine/core/luma.hpp"
#include "gst/lib/common/mapped_frame.hpp"

namespace cllookahead {

/// The visible part of GST_VIDEO_COMP_Y, U or V, for the formats of formats.hpp. It is valid while
/// the frame is mapped. RGB gives the samples that videoconvert would make. The chroma of RGB and
/// v210 has the luma's size, and that of grey video has no data.
LumaView yuv_view(const MappedFrame& frame, int component);

}  // namespace cllookahead
