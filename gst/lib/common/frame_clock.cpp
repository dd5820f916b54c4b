#include "gst/lib/common/frame_clock.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace cllookahead {
namespace {

/// As libx264 and libx265 assume.
constexpr GstClockTime kAssumedDuration = GST_SECOND / 25;
constexpr GstClockTimeDiff kMaxJitter = GST_SECOND;
/// Also keeps the sums far from overflow.
constexpr GstClockTimeDiff kMaxStep = 48 * 3600 * GST_SECOND;

}  // namespace

GstClockTime nominal_duration(const GstVideoInfo& video, guint64 frames) {
  if (video.fps_n == 0) return frames * kAssumedDuration;
  return gst_util_uint64_scale_ceil(frames, GST_SECOND * video.fps_d, video.fps_n);
}

GstClockTime stated_duration(const GstBuffer* buffer, const GstVideoInfo& video) {
  if (GST_BUFFER_DURATION_IS_VALID(buffer) && GST_BUFFER_DURATION(buffer) > 0)
    return GST_BUFFER_DURATION(buffer);
  return has_variable_rate(video) ? 0 : nominal_duration(video);
}

std::optional<GstClockTimeDiff> signed_stream_time(GstClockTime timestamp,
                                                   const GstSegment& segment) {
  if (segment.format != GST_FORMAT_TIME || !GST_CLOCK_TIME_IS_VALID(timestamp)) return std::nullopt;
  guint64 time = 0;
  const int sign = gst_segment_to_stream_time_full(&segment, GST_FORMAT_TIME, timestamp, &time);
  if (sign == 0) return std::nullopt;
  return sign < 0 ? -time : time;
}

GstClockTime TimestampRepair::expected_timestamp() const {
  return GST_CLOCK_TIME_IS_VALID(last_timestamp_) ? last_timestamp_ + last_.interval
                                                  : GST_CLOCK_TIME_NONE;
}

RepairedTime TimestampRepair::advance(GstClockTime timestamp, GstClockTime duration) {
  const bool is_missing = !GST_CLOCK_TIME_IS_VALID(timestamp);
  if (is_missing) timestamp = expected_timestamp();
  const GstClockTime before = std::exchange(last_timestamp_, timestamp);
  const GstClockTimeDiff rise = GST_CLOCK_DIFF(before, timestamp);
  const GstClockTimeDiff min_rise = std::exchange(in_new_segment_, false) ? 1 : -kMaxJitter;
  const bool is_break = !GST_CLOCK_TIME_IS_VALID(before) || rise < min_rise || rise > kMaxStep;

  RepairedTime time{.start = last_.start + last_.interval,
                    .stamped = last_.stamped + (is_break ? last_.interval : rise)};
  // Timestamps that rise again from far behind would hold up the clock until they had caught up.
  // That is right only if the clock has just leapt ahead, as for a frame that came out of order.
  const GstClockTimeDiff max_lag = std::min(2 * recent_leap_, kMaxJitter);
  if (is_break || (rise > 0 && time.stamped + lead_ < last_.start - max_lag)) {
    lead_ = time.start - time.stamped;
  } else if (rise > 0 && !is_missing) {
    time.start = std::max(time.stamped + lead_, last_.start);
  }

  time.step = time.start - last_.start;
  recent_leap_ = std::max(time.step, std::min(recent_leap_, kMaxJitter) - last_.interval);
  // One long step is a pause, and says nothing of the next.
  if (time.step > 0) usual_step_ = last_.step > 0 ? std::min(time.step, last_.step) : time.step;
  const GstClockTime estimate = usual_step_ > 0 ? usual_step_ : kAssumedDuration;
  time.interval = std::min<GstClockTime>(duration > 0 ? duration : estimate, kMaxStep);
  time.length = duration == 0 && time.step > 0 ? time.step : time.interval;
  last_ = time;
  return time;
}

FrameTime FrameClock::time_of(const GstBuffer* buffer, const GstVideoInfo& video,
                              const GstSegment& segment) {
  FrameTime time;
  time.timestamp = GST_BUFFER_PTS(buffer);
  time.duration = stated_duration(buffer, video);
  // Containers round durations, and the plan must not depend on how.
  if (!has_variable_rate(video) && within_a_tenth(time.duration, nominal_duration(video))) {
    time.duration = nominal_duration(video);
  }

  const bool is_timed = GST_BUFFER_PTS_IS_VALID(buffer) && segment.format == GST_FORMAT_TIME;
  if (is_timed) {
    // Like an encoder, count a frame that straddles the segment's start from that start.
    const GstClockTime end =
        time.timestamp + (GST_BUFFER_DURATION_IS_VALID(buffer) ? GST_BUFFER_DURATION(buffer) : 0);
    const GstClockTime start =
        end > segment.start ? std::max<guint64>(time.timestamp, segment.start) : time.timestamp;
    time.stream_time = gst_segment_to_stream_time(&segment, GST_FORMAT_TIME, start);
    time.running_time = gst_segment_to_running_time(&segment, GST_FORMAT_TIME, start);
  }
  const GstClockTime expected = repair_.expected_timestamp();
  const double speed = segment.rate != 0 ? std::abs(segment.rate) : 1;
  static_cast<RepairedTime&>(time) =
      repair_.advance(time.running_time, std::min<double>(time.duration / speed, kMaxStep));
  if (!is_timed) time.running_time = GST_CLOCK_TIME_IS_VALID(expected) ? expected : time.start;
  return time;
}

}  // namespace cllookahead
