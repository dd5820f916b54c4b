// How much of the process's memory the analysis may take, beside the encoder.
#pragma once

#include <gst/video/video.h>

namespace cllookahead::bin {

struct MemoryRoom {
  int frames = G_MAXINT;  ///< The most that the analysis may hold.
  /// Under a low `ulimit -v`, an OpenCL driver or a pool of threads would use up the address space.
  bool is_tight = false;
};

MemoryRoom room_for_analysis(const GstVideoInfo& video);

}  // namespace cllookahead::bin
