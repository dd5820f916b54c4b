#include "gst/lib/stream/frame_clock.hpp"

#include <algorithm>
#include <cmath>
#include <cstdlib>

namespace cllookahead {
namespace {

// For a stream that gives no frame rate, no durations and, so far, no timestamps.
constexpr GstClockTime kAssumedInterval = GST_SECOND / 25;

bool has_fixed_rate(const GstVideoInfo& info) {
  return info.fps_n > 0 && info.fps_d > 0 && (info.flags & GST_VIDEO_FLAG_VARIABLE_FPS) == 0;
}

GstClockTime nominal_time(guint64 frames, const GstVideoInfo& info) {
  return gst_util_uint64_scale_ceil(frames, GST_SECOND * info.fps_d, info.fps_n);
}

bool within_a_tenth(GstClockTime time, GstClockTime reference) {
  return std::max(time, reference) - std::min(time, reference) <= reference / 10;
}

// Containers round durations, and the plan must not depend on how. So the frame rate counts, unless
// the buffer clearly says otherwise.
GstClockTime duration_of(const GstBuffer* buffer, const GstVideoInfo& info) {
  const GstClockTime own = GST_BUFFER_DURATION_IS_VALID(buffer) ? GST_BUFFER_DURATION(buffer) : 0;
  if (!has_fixed_rate(info)) return own;
  const GstClockTime nominal = nominal_time(1, info);
  return own == 0 || within_a_tenth(own, nominal) ? nominal : own;
}

}  // namespace

FrameTime FrameClock::time_of(const GstBuffer* buffer, const GstVideoInfo& info,
                              const GstSegment& segment) {
  FrameTime time;
  time.timestamp = GST_BUFFER_PTS(buffer);
  time.duration = duration_of(buffer, info);

  if (GST_BUFFER_PTS_IS_VALID(buffer) && segment.format == GST_FORMAT_TIME) {
    // Like an encoder, count a frame that straddles the segment's start from that start.
    const GstClockTime end = GST_BUFFER_DURATION_IS_VALID(buffer)
                                 ? time.timestamp + GST_BUFFER_DURATION(buffer)
                                 : time.timestamp;
    const GstClockTime start =
        end > segment.start ? std::max<guint64>(time.timestamp, segment.start) : time.timestamp;
    time.stream_time = gst_segment_to_stream_time(&segment, GST_FORMAT_TIME, start);
    time.running_time = gst_segment_to_running_time(&segment, GST_FORMAT_TIME, start);
    if (GST_CLOCK_TIME_IS_VALID(time.running_time)) anchor_ = time.running_time;
    frames_since_anchor_ = 0;
  } else {
    time.running_time = estimate_running_time(info);
  }

  if (time.duration > 0) {
    const double speed = std::abs(segment.rate);
    time.interval =
        speed > 0 ? std::max(1.0, std::min(time.duration / speed, 1e18)) : time.duration;
  } else if (GST_CLOCK_TIME_IS_VALID(time.running_time) && last_.running_time < time.running_time) {
    time.interval = time.running_time - last_.running_time;
  } else {
    time.interval = last_.interval > 0 ? last_.interval : kAssumedInterval;
  }
  last_ = time;
  return time;
}

GstClockTime FrameClock::estimate_running_time(const GstVideoInfo& info) {
  if (!GST_CLOCK_TIME_IS_VALID(last_.running_time)) return anchor_;
  // Counting from the anchor keeps rounding from adding up.
  if (has_fixed_rate(info)) return anchor_ + nominal_time(++frames_since_anchor_, info);
  return last_.running_time + last_.interval;
}

bool HoldingTime::configure(int delay, const GstVideoInfo& info) {
  const bool keeps_measurement = variable_rate_ && !has_fixed_rate(info) && delay == delay_;
  if (keeps_measurement) return false;
  delay_ = delay;
  variable_rate_ = !has_fixed_rate(info);
  measured_ = false;

  GstClockTime latency = delay * kAssumedInterval;
  // With a variable rate, `fps_n` and `fps_d` hold the caps' max-framerate, if any.
  if (info.fps_n > 0 && info.fps_d > 0) latency = nominal_time(delay, info);
  return latency_.exchange(latency) != latency;
}

bool HoldingTime::observe(const FrameTime& oldest, const FrameTime& newest, int held) {
  if (!variable_rate_ || delay_ == 0) return false;
  GstClockTime estimate = 0;
  if (held == 1) {
    estimate = newest.duration > 0 ? gst_util_uint64_scale(newest.interval, delay_, 1) : 0;
  } else if (GST_CLOCK_TIME_IS_VALID(newest.running_time) &&
             oldest.running_time < newest.running_time) {
    estimate =
        gst_util_uint64_scale_ceil(newest.running_time - oldest.running_time, delay_, held - 1);
  }
  if (estimate == 0 || !GST_CLOCK_TIME_IS_VALID(estimate)) return false;

  // Every change makes the pipeline reconfigure, so guesses follow only large errors, and once the
  // line has been full the latency only grows.
  const bool full = held > delay_;
  const bool changes = measured_ ? estimate > latency_ && full
                       : full    ? estimate != latency_
                                 : !within_a_tenth(estimate, latency_);
  measured_ = measured_ || full;
  if (changes) latency_ = estimate;
  return changes;
}

}  // namespace cllookahead
