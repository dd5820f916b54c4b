#include "gst/log/media_clock.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "engine/plan/frame_plan.hpp"
#include "gst/lib/neighbours/upstream.hpp"

namespace cllookahead {
namespace {

/// Enough to tell 29.97 from 30 by timestamps in milliseconds.
constexpr size_t kIntervalsForRate = 256;

void read_frame_rate(GstEvent* caps_event, GstVideoInfo& video) {
  GstCaps* caps = nullptr;
  gst_event_parse_caps(caps_event, &caps);
  video.fps_n = 0;
  gst_structure_get_fraction(gst_caps_get_structure(caps, 0), "framerate", &video.fps_n,
                             &video.fps_d);
  video.fps_n = std::max(video.fps_n, 0);
}

/// Negative for a frame before the media's start.
std::optional<GstClockTimeDiff> stream_time_of(const GstBuffer* buffer, const GstSegment& segment) {
  if (segment.format != GST_FORMAT_TIME || !GST_BUFFER_PTS_IS_VALID(buffer)) return std::nullopt;
  guint64 time = 0;
  const int sign =
      gst_segment_to_stream_time_full(&segment, GST_FORMAT_TIME, GST_BUFFER_PTS(buffer), &time);
  if (sign == 0) return std::nullopt;
  return sign < 0 ? -time : time;
}

/// Pauses and bursts are left out, and the mean of the rest undoes a container's rounding.
double typical_fps(std::vector<double> intervals) {
  std::ranges::sort(intervals);
  const double median = intervals[intervals.size() / 2];
  double frames = 0;
  double seconds = 0;
  for (const double interval : intervals) {
    if (std::abs(interval - median) > median / 4) continue;
    frames += 1;
    seconds += interval;
  }
  return frames / seconds;
}

}  // namespace

void MediaClock::note(GstEvent* event, GstPad* sink_pad) {
  if (GST_EVENT_TYPE(event) == GST_EVENT_FLUSH_STOP) events_.flush = true;
  if (GST_EVENT_TYPE(event) == GST_EVENT_SEGMENT) events_.segment = true;
  if (GST_EVENT_TYPE(event) == GST_EVENT_CAPS) read_frame_rate(event, video_);
  if (GST_EVENT_TYPE(event) == GST_EVENT_STREAM_START) {
    const char* stream_id = nullptr;
    gst_event_parse_stream_start(event, &stream_id);
    std::string& uri = events_.stream_uri.emplace(uri_of_stream(sink_pad, stream_id));
    // Some elements make up IDs. By a later stream, a source may have gone on to another file.
    if (uri.empty() && streams_.empty()) uri = upstream_uri(sink_pad);
  }
}

MediaPlace MediaClock::place(const GstBuffer* buffer, const GstSegment& segment) {
  const Events events = std::exchange(events_, {});
  const std::optional<GstClockTimeDiff> timestamp = stream_time_of(buffer, segment);
  const std::optional<double> stamp =
      timestamp ? std::optional(seconds_of(*timestamp)) : std::nullopt;
  const GstClockTime duration = stated_duration(buffer, video_);
  runs_backward_ = segment.rate * segment.applied_rate < 0;
  if (streams_.empty()) first_fps_ = caps_fps();
  rate_is_exact_ = rate_is_exact_ && caps_fps() == first_fps_ && TimecodeRate::matching(first_fps_);

  bool follows = !events.flush;
  if (opens_stream(events, stamp)) {
    origin_.reset();
    if (streams_.empty() && events.flush && segment.time > 0) {
      missed_first_frame_ = true;
      origin_ = 0;
    }
    streams_.push_back({events.stream_uri.value_or(""), furthest_});
    jump_to(furthest_);
    follows = false;
  }

  double clipped = 0;
  if (stamp && origin_) {
    const double time = *stamp - *origin_;
    // A seek without a flush shows only as a segment that starts elsewhere.
    if (events.segment && std::abs(time - last_.end) > (last_.end - last_.start) / 2)
      follows = false;
    if (!follows) jump_to(time);
    // A decoder clips the part of a frame that lies before the seek's target.
    if (!follows && caps_fps() > 0 && GST_BUFFER_PTS(buffer) == segment.start) {
      clipped = std::max(1 / caps_fps() - seconds_of(duration), 0.0);
    }
  } else if (!stamp && events.flush && segment.format == GST_FORMAT_TIME) {
    jump_to(std::max(seconds_of(segment.time) - origin_.value_or(0), streams_.back().start));
  }

  // A negative time wraps around, which keeps the differences.
  const RepairedTime time = repair_.advance(timestamp ? *timestamp : GST_CLOCK_TIME_NONE, duration);
  if (stamp) origin_ = *stamp - (base_ + seconds_of(time.stamped));
  const double start = std::max(base_ + seconds_of(time.start) - clipped, streams_.back().start);
  if (follows && start > last_.start && !rate_is_settled())
    first_intervals_.push_back(start - last_.start);
  last_ = {start, start + clipped + seconds_of(time.interval)};
  furthest_ = std::max(furthest_, last_.end);
  return {last_, streams_.size() - 1, follows};
}

void MediaClock::jump_to(double seconds) {
  repair_ = {};
  base_ = seconds;
}

bool MediaClock::opens_stream(const Events& events, std::optional<double> stamp) const {
  if (streams_.empty()) return true;
  if (!events.stream_uri) return false;
  // Demuxers also announce a stream anew within one file, as at a change of programme.
  const bool starts_over = !events.flush && stamp && origin_ && *stamp - *origin_ <= last_.start;
  return starts_over || *events.stream_uri != streams_.back().uri;
}

TimecodeRate MediaClock::rate() const {
  if (chosen_rate_) return *chosen_rate_;
  if (first_fps_ > 0) {
    return TimecodeRate::matching(first_fps_).value_or(TimecodeRate::standard_near(first_fps_));
  }
  if (first_intervals_.empty()) return {};
  return TimecodeRate::standard_near(typical_fps(first_intervals_));
}

bool MediaClock::rate_is_settled() const {
  return chosen_rate_ || first_fps_ > 0 || first_intervals_.size() == kIntervalsForRate;
}

}  // namespace cllookahead
