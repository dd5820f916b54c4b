// The times of a stream's frames, and how long a line of them keeps a frame waiting.
#pragma once

#include <gst/video/video.h>

#include <algorithm>
#include <atomic>

namespace cllookahead {

struct FrameTime {
  GstClockTime timestamp = GST_CLOCK_TIME_NONE;
  GstClockTime stream_time = GST_CLOCK_TIME_NONE;
  /// Estimated from the frames before if there is no timestamp. None outside the segment.
  GstClockTime running_time = GST_CLOCK_TIME_NONE;
  GstClockTime duration = 0;  ///< 0 if unknown.
  /// The running time expected to pass until the next frame. Never 0.
  GstClockTime interval = 0;
};

class FrameClock {
 public:
  /// Call for each frame, in order.
  FrameTime time_of(const GstBuffer* buffer, const GstVideoInfo& info, const GstSegment& segment);

 private:
  GstClockTime estimate_running_time(const GstVideoInfo& info);

  FrameTime last_;
  GstClockTime anchor_ = 0;  ///< The running time of the last frame that had a timestamp.
  guint64 frames_since_anchor_ = 0;
};

/// The latency of holding some frames. With a fixed frame rate it follows from the caps. With a
/// variable one it starts from a guess, and then follows the timestamps.
class HoldingTime {
 public:
  /// Each returns whether the latency changed.
  bool configure(int delay, const GstVideoInfo& info);
  /// `held` frames lie from `oldest` to `newest`, both included.
  bool observe(const FrameTime& oldest, const FrameTime& newest, int held);

  /// May be called from any thread. It leaves room to add other latencies, at any frame rate.
  [[nodiscard]] GstClockTime get() const {
    return std::min<GstClockTime>(latency_, G_MAXINT64 / 16);
  }

 private:
  std::atomic<GstClockTime> latency_ = 0;
  int delay_ = 0;
  bool variable_rate_ = false;
  bool measured_ = false;  ///< Whether a full line has been seen.
};

}  // namespace cllookahead
