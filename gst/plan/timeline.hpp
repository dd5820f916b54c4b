// The clock that libx264 is given, which always advances whatever the stream's timestamps do.
#pragma once

#include <gst/gst.h>

#include <algorithm>
#include <cstdint>

namespace cllookahead {

/// In nanoseconds. It keeps the distances between timestamps wherever they increase, so that the
/// distance from a frame's decoding time to its display time carries over to the stream.
class Timeline {
 public:
  /// The time of the next frame in display order. `duration` is above zero; `pts` may be none.
  int64_t advance(GstClockTime pts, GstClockTime duration) {
    const bool follows = GST_CLOCK_TIME_IS_VALID(pts) && last_pts_ < pts;
    now_ += static_cast<int64_t>(std::min(follows ? pts - last_pts_ : duration, kLongestStep));
    last_pts_ = pts;
    return now_;
  }

  /// How long before its display at `time` the next frame in coding order is decoded, given what
  /// libx264 proposes. A newly opened encoder that reorders more would step back.
  GstClockTime decoding_lead(int64_t time, int64_t proposed) {
    const int64_t next = proposed > last_decoded_ ? proposed : last_decoded_ + kSqueezedStep;
    last_decoded_ = std::min(next, time);
    return time - last_decoded_;
  }

 private:
  static constexpr GstClockTime kLongestStep = 24 * 3600 * GST_SECOND;
  static constexpr int64_t kSqueezedStep = GST_MSECOND;  ///< Still distinct in any container.

  int64_t now_ = 0;
  GstClockTime last_pts_ = GST_CLOCK_TIME_NONE;
  int64_t last_decoded_ = INT64_MIN;
};

}  // namespace cllookahead
