#include "gst/log/media_clock.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "gst/lib/neighbours/upstream.hpp"

namespace cllookahead {
namespace {

/// Enough to tell 29.97 from 30 by timestamps in milliseconds.
constexpr size_t kIntervalsForRate = 256;
/// Timestamps that fall by more seconds than this have started afresh; by less, they jitter.
constexpr double kLargestJitter = 1;

double seconds_of(GstClockTime time) { return static_cast<double>(time) / GST_SECOND; }

double fps_in(GstEvent* caps_event) {
  GstCaps* caps = nullptr;
  gst_event_parse_caps(caps_event, &caps);
  int frames = 0;
  int seconds = 1;
  gst_structure_get_fraction(gst_caps_get_structure(caps, 0), "framerate", &frames, &seconds);
  return std::max(0.0, static_cast<double>(frames) / seconds);
}

std::optional<double> stream_time_of(const GstBuffer* buffer, const GstSegment& segment) {
  if (segment.format != GST_FORMAT_TIME || !GST_BUFFER_PTS_IS_VALID(buffer)) return std::nullopt;
  guint64 time = 0;
  const int sign =
      gst_segment_to_stream_time_full(&segment, GST_FORMAT_TIME, GST_BUFFER_PTS(buffer), &time);
  return sign == 0 ? std::nullopt : std::optional(sign * seconds_of(time));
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
  if (GST_EVENT_TYPE(event) == GST_EVENT_CAPS) caps_fps_ = fps_in(event);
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
  const std::optional<double> stamp = stream_time_of(buffer, segment);
  runs_backward_ = segment.rate * segment.applied_rate < 0;
  if (streams_.empty()) first_fps_ = caps_fps_;
  rate_is_exact_ = rate_is_exact_ && caps_fps_ == first_fps_ && TimecodeRate::matching(caps_fps_);

  MediaPlace place{.span = {last_.end}, .follows = !events.flush};
  if (opens_stream(events, stamp)) {
    origin_.reset();
    if (streams_.empty() && events.flush && segment.time > 0) {
      missed_first_frame_ = true;
      origin_ = 0;
    }
    streams_.push_back({events.stream_uri.value_or(""), furthest_});
    place = {.span = {furthest_}};
  }
  place.stream = streams_.size() - 1;

  double& start = place.span.start;
  double cut_off = 0;
  if (stamp && !origin_) {
    origin_ = *stamp - start;
  } else if (stamp) {
    const double time = *stamp - *origin_;
    const double duration = duration_of(buffer);
    if (!place.follows || (events.segment && std::abs(time - start) > duration / 2)) {
      place.follows = false;
      // A decoder cuts off the part of a frame that lies before the seek's target.
      if (caps_fps_ > 0 && GST_BUFFER_PTS(buffer) == segment.start) {
        cut_off = std::max(1 / caps_fps_ - duration, 0.0);
      }
      start = std::max(time - cut_off, streams_.back().start);
    } else if (time < last_stamped_ - kLargestJitter) {
      origin_ = *stamp - start;
    } else if (time > last_stamped_) {
      start = std::max(time, last_.start);
    }
  } else if (events.flush && segment.format == GST_FORMAT_TIME) {
    start = std::max(seconds_of(segment.time) - origin_.value_or(0), streams_.back().start);
  }
  if (stamp) last_stamped_ = *stamp - *origin_;
  if (place.follows && start > last_.start) note_interval(start - last_.start);
  place.span.end = start + cut_off + duration_of(buffer);
  last_ = place.span;
  furthest_ = std::max(furthest_, last_.end);
  return place;
}

bool MediaClock::opens_stream(const Events& events, std::optional<double> stamp) const {
  if (streams_.empty()) return true;
  if (!events.stream_uri) return false;
  // Demuxers also announce a stream anew within one file, as at a change of programme.
  const bool starts_over = !events.flush && stamp && origin_ && *stamp - *origin_ <= last_.start;
  return starts_over || *events.stream_uri != streams_.back().uri;
}

void MediaClock::note_interval(double seconds) {
  // One long interval is a pause, and says nothing of the next.
  usual_interval_ = last_interval_ > 0 ? std::min(last_interval_, seconds) : seconds;
  last_interval_ = seconds;
  if (!rate_is_settled()) first_intervals_.push_back(seconds);
}

double MediaClock::duration_of(const GstBuffer* buffer) const {
  if (GST_BUFFER_DURATION_IS_VALID(buffer) && GST_BUFFER_DURATION(buffer) > 0) {
    return seconds_of(GST_BUFFER_DURATION(buffer));
  }
  if (caps_fps_ > 0) return 1 / caps_fps_;
  return usual_interval_ > 0 ? usual_interval_ : 1 / TimecodeRate().fps();
}

TimecodeRate MediaClock::rate() const {
  if (first_fps_ > 0) {
    return TimecodeRate::matching(first_fps_).value_or(TimecodeRate::usual_near(first_fps_));
  }
  if (first_intervals_.empty()) return {};
  return TimecodeRate::usual_near(typical_fps(first_intervals_));
}

bool MediaClock::rate_is_settled() const {
  return first_fps_ > 0 || first_intervals_.size() == kIntervalsForRate;
}

}  // namespace cllookahead
