// The times of a stream's frames, whatever its timestamps do. All are in nanoseconds.
#pragma once

#include <gst/video/video.h>

#include <optional>

namespace cllookahead {

inline bool has_variable_rate(const GstVideoInfo& video) {
  return video.fps_n == 0 || (video.flags & GST_VIDEO_FLAG_VARIABLE_FPS) != 0;
}

/// Rounded up. At a variable rate it goes by the caps' max-framerate, or else 25 frames a second.
GstClockTime nominal_duration(const GstVideoInfo& video, guint64 frames = 1);

/// The buffer's own duration, or else that of a fixed frame rate. 0 if there is neither.
GstClockTime stated_duration(const GstBuffer* buffer, const GstVideoInfo& video);

/// Negative before the media's start. None without a `timestamp` or a time segment.
std::optional<GstClockTimeDiff> signed_stream_time(GstClockTime timestamp,
                                                   const GstSegment& segment);

/// Counted from the first frame.
struct RepairedTime {
  GstClockTimeDiff start = 0;  ///< Never falls.
  GstClockTimeDiff step = 0;   ///< From the `start` of the frame before.
  /// Where the timestamp points. Unlike `start`, it repeats and jitters as the timestamps do.
  GstClockTimeDiff stamped = 0;
  /// The time expected until the next frame: the duration given, or else a recent step. Never 0.
  GstClockTimeDiff interval = 0;
  /// What the frame counts for in a bitrate: the duration given, or else `step`. Never 0. Uneven
  /// steps add up to the stream's length, while the intervals estimated from them fall short.
  GstClockTimeDiff length = 0;
};

/// Time comes from the timestamps. Only a frame whose timestamp is missing or does not rise starts
/// where the frame before ends, and later frames return to their own timestamps.
///
/// A step of more than a second back or two days forward is a break. That frame also starts where
/// the one before ends, and later timestamps count from there. So do timestamps that go on rising
/// from a shorter step back, unless it only undoes a leap ahead.
class TimestampRepair {
 public:
  /// Call for each frame, in display order. `timestamp` may be none, and `duration` 0 if unknown.
  RepairedTime advance(GstClockTime timestamp, GstClockTime duration);
  /// The next timestamp belongs to another segment, so any step back to it is a break.
  void begin_segment() { in_new_segment_ = true; }
  /// For a next frame that has none. None until a frame has had one.
  [[nodiscard]] GstClockTime expected_timestamp() const;

 private:
  RepairedTime last_;
  GstClockTime last_timestamp_ = GST_CLOCK_TIME_NONE;  ///< Its own, or the expected one.
  GstClockTimeDiff lead_ = 0;  ///< Of `start` over `stamped`, while the timestamps rise.
  GstClockTimeDiff usual_step_ = 0;
  GstClockTimeDiff recent_leap_ = 0;  ///< The longest step, less the time since.
  bool in_new_segment_ = false;
};

/// The repaired times follow the running time.
struct FrameTime : RepairedTime {
  GstClockTime timestamp = GST_CLOCK_TIME_NONE;
  GstClockTime stream_time = GST_CLOCK_TIME_NONE;
  /// Estimated from the frames before if there is no timestamp. None outside the segment.
  GstClockTime running_time = GST_CLOCK_TIME_NONE;
  GstClockTime duration = 0;  ///< Without a container's rounding. 0 if unknown.
};

class FrameClock {
 public:
  /// Call for each frame, in order.
  FrameTime time_of(const GstBuffer* buffer, const GstVideoInfo& video, const GstSegment& segment);

 private:
  TimestampRepair repair_;
};

inline bool within_a_tenth(GstClockTime time, GstClockTime reference) {
  return (time > reference ? time - reference : reference - time) <= reference / 10;
}

}  // namespace cllookahead
