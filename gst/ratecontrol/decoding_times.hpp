// Keeps the DTS of an encoder that restarts in order.
#pragma once

#include <gst/gst.h>

#include <algorithm>

namespace cllookahead::control {

/// libx265 learns its DTS offset from the third frame. If the stream ends sooner after a restart,
/// the offset is uninitialized, and an MP4 file then hides its last frames. One object serves one
/// segment.
class DecodingTimes {
 public:
  /// Returns `dts`, or the next time at the stream's pace if that cannot be right.
  GstClockTime next(GstClockTime pts, GstClockTime dts) {
    if (!GST_CLOCK_TIME_IS_VALID(pts) || !GST_CLOCK_TIME_IS_VALID(dts)) return dts;
    if (GST_CLOCK_TIME_IS_VALID(last_) && pts > last_) {
      if (dts < last_ || dts > pts) dts = std::min(last_ + step_, pts);
      if (dts > last_) step_ = dts - last_;
    }
    return last_ = dts;
  }

 private:
  GstClockTime last_ = GST_CLOCK_TIME_NONE;
  GstClockTime step_ = 0;
};

}  // namespace cllookahead::control
