// Comparing raw video before and after a change of caps.
#pragma once

#include <gst/video/video.h>

namespace cllookahead {

/// Whether the frames keep their format, size, rate and aspect ratio. Their scan type and colours
/// may still differ. Encoders start again where this is false.
inline bool has_same_frames(const GstVideoInfo& before, const GstVideoInfo& after) {
  return before.finfo == after.finfo && before.width == after.width &&
         before.height == after.height && before.fps_n == after.fps_n &&
         before.fps_d == after.fps_d && before.par_n == after.par_n && before.par_d == after.par_d;
}

}  // namespace cllookahead
