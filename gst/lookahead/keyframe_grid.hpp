// The keyframes of "segment-duration": one at each multiple of it, from the first frame.
#pragma once

#include <optional>

#include "gst/lib/common/frame_clock.hpp"

namespace cllookahead {

class KeyframeGrid {
 public:
  /// Call for each frame that has a running time, in order. Returns whether it is the first at or
  /// after a grid point. A `spacing` of 0 turns the grid off.
  bool advance(GstClockTime running_time, GstClockTime spacing);

  /// An estimate of the frames from the last one, at `time`, to the next grid point or to
  /// `request_time`, whichever comes first. 0 if neither is in sight.
  [[nodiscard]] int frames_to_keyframe(const FrameTime& time, GstClockTime request_time) const;

 private:
  [[nodiscard]] GstClockTime next_point() const;

  GstClockTime spacing_ = 0;
  std::optional<GstClockTime> origin_;
  GstClockTime latest_ = 0;         ///< The highest running time since the origin.
  bool whole_milliseconds_ = true;  ///< Whether every time so far has been, as in Matroska.
};

}  // namespace cllookahead
