#include "gst/lookahead/keyframe_grid.hpp"

#include <algorithm>

namespace cllookahead {

bool KeyframeGrid::advance(GstClockTime running_time, GstClockTime spacing) {
  spacing_ = GST_CLOCK_TIME_IS_VALID(spacing) ? spacing : 0;
  whole_milliseconds_ = whole_milliseconds_ && running_time % GST_MSECOND == 0;
  // Jitter must not repeat a grid point, but after a long jump back, waiting for the old time to
  // return would leave the stream without any.
  const bool jumped_back = running_time < latest_ &&
                           latest_ - running_time > std::max<GstClockTime>(spacing_, GST_SECOND);
  if (!origin_ || jumped_back) {
    origin_ = latest_ = running_time;
    return spacing_ > 0;
  }
  const bool reached = running_time >= next_point();
  latest_ = std::max(latest_, running_time);
  return reached;
}

// Each point is a whole multiple from the origin, so no error adds up.
GstClockTime KeyframeGrid::next_point() const {
  if (spacing_ == 0 || !origin_) return GST_CLOCK_TIME_NONE;
  const GstClockTime last_point = latest_ - (latest_ - *origin_) % spacing_;
  GstClockTime point = 0;
  return g_uint64_checked_add(&point, last_point, spacing_) ? point : GST_CLOCK_TIME_NONE;
}

int KeyframeGrid::frames_to_keyframe(const FrameTime& time, GstClockTime request_time) const {
  const GstClockTime due = std::min(next_point(), request_time);
  if (!GST_CLOCK_TIME_IS_VALID(due)) return 0;
  // Timestamps are rounded, and a frame that is due exactly must not count as one more.
  const GstClockTime rounding = whole_milliseconds_ ? GST_MSECOND / 2 : GST_USECOND;
  const GstClockTime wait = std::max(due - time.running_time, rounding + 1) - rounding;
  const guint64 frames = (wait - 1) / time.interval + 1;
  return frames <= G_MAXINT16 ? static_cast<int>(frames) : 0;
}

}  // namespace cllookahead
