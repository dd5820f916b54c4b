// Brings frames from a GPU's memory to the encoding libraries.
#pragma once

#include <gst/video/video.h>

#include "gst/lib/common/pointers.hpp"

namespace cllookahead::bin {

/// A copy in system memory, with the frame's metas. The analysis and the encoder hold many frames,
/// and a decoder has few surfaces. Throws ElementError.
BufferPtr download(GstBuffer* frame, const GstVideoInfo& video);

}  // namespace cllookahead::bin
