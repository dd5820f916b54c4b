// Moves YUV samples from one matrix and range to another.
#pragma once

#include <gst/video/video.h>

namespace cllookahead::encode {

/// Whether the same colours have other samples.
bool needs_recolouring(const GstVideoColorimetry& from, const GstVideoColorimetry& to);

/// In place, for a frame in one of the codecs' layouts. GstVideoConverter cannot do this, as it
/// ignores a change of range alone.
void recolour(GstVideoFrame& frame, const GstVideoColorimetry& from, const GstVideoColorimetry& to);

}  // namespace cllookahead::encode
