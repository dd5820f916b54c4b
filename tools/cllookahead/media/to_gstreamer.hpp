// FFmpeg's frames as GStreamer's caps and buffers.
#pragma once

#include <gst/video/video.h>

#include "gst/lib/common/pointers.hpp"
#include "tools/cllookahead/media/picture_format.hpp"

namespace cllookahead::program {

/// Call it before the reader's first frame is read, as that has the HDR metadata.
CapsPtr caps_of(VideoReader& reader, const PictureFormat& format);

/// Shares the frame's planes, and has its fields and captions but no times.
BufferPtr buffer_of(FramePtr frame);
/// The frame of such a buffer, or of a copy that shares its memory.
const AVFrame& frame_of(GstBuffer* buffer);

}  // namespace cllookahead::program
