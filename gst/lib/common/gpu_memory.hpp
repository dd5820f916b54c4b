// Caps for frames in a GPU's memory. Such frames are read only through GStreamer's own mapping, so
// no GL, CUDA or VA library is needed.
#pragma once

#include <gst/video/video.h>

#include "gst/lib/common/pointers.hpp"

namespace cllookahead {

/// Caps of system memory, followed by the same video in each GPU memory that can be mapped for
/// reading. Those have only the formats of formats.hpp.
CapsPtr with_gpu_memory(const CapsPtr& system);
/// CLLOOKAHEAD_VIDEO_CAPS in all those memories.
CapsPtr readable_video_caps();

/// These three take fixed caps.
bool is_gpu_memory(const GstCaps* caps);
/// The same video as it is when mapped. A tiled DMABuf keeps the format DMA_DRM.
CapsPtr as_system_memory(const GstCaps* caps);
/// gst_video_info_from_caps(), but with the real format of a linear DMABuf.
bool read_video_info(const GstCaps* caps, GstVideoInfo& info);

/// The caps feature of one structure, always at the same address, or null for any other memory.
const char* gpu_memory_of(const GstCaps* caps, guint index);
/// DMABuf caps in the form from before GStreamer 1.24 do not tell whether the frames are tiled.
bool may_be_tiled(const GstCaps* caps, guint index);

}  // namespace cllookahead
