// Keeps the DTS of an encoder that restarts in order.
#pragma once

#include <gst/gst.h>

#include <algorithm>
#include <utility>

namespace cllookahead::control {

/// libx265 takes its DTS offset from the distance to the third frame. After a restart at a variable
/// frame rate, the DTS can so go back. If the stream ends before that frame, the offset is
/// uninitialized, and an MP4 file hides its last frames. One object serves one segment.
class DecodingTimes {
 public:
  /// Returns `dts`, or a time just after the last one if that cannot be right.
  GstClockTime next(GstClockTime pts, GstClockTime dts) {
    if (!GST_CLOCK_TIME_IS_VALID(pts) || !GST_CLOCK_TIME_IS_VALID(dts)) return dts;
    const bool is_same_frame = std::exchange(last_pts_, pts) == pts;
    if (GST_CLOCK_TIME_IS_VALID(last_) && pts > last_) {
      if (dts <= last_ || dts > pts) dts = is_same_frame ? last_ : std::min(last_ + step_, pts);
      if (dts > last_ && (step_ == 0 || dts - last_ < step_)) step_ = dts - last_;
    }
    return last_ = dts;
  }

 private:
  GstClockTime last_pts_ = GST_CLOCK_TIME_NONE;
  GstClockTime last_ = GST_CLOCK_TIME_NONE;
  GstClockTime step_ = 0;  ///< The shortest so far. A longer one could overtake the frames to come.
};

}  // namespace cllookahead::control
