#include "gst/log/media_clock.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "engine/plan/frame_plan.hpp"
#include "gst/lib/common/element.hpp"
#include "gst/lib/neighbours/upstream.hpp"
#include "gst/log/formats.hpp"
#include "gst/log/source_timecode.hpp"

namespace cllookahead {
namespace {

/// Enough to tell 29.97 from 30 by timestamps in milliseconds.
constexpr size_t kIntervalsForRate = 256;
constexpr double kMaxCapsFps = 1000;
/// In seconds: Matroska and FLV keep whole milliseconds.
constexpr double kTimestampRounding = 0.001;

void read_frame_rate(GstEvent* caps_event, GstVideoInfo& video) {
  GstCaps* caps = nullptr;
  gst_event_parse_caps(caps_event, &caps);
  video.fps_n = 0;
  gst_structure_get_fraction(gst_caps_get_structure(caps, 0), "framerate", &video.fps_n,
                             &video.fps_d);
  // Some streams state the unit of their timestamps, such as 90000/1, in place of a variable rate.
  if (video.fps_n < 0 || video.fps_n > kMaxCapsFps * video.fps_d) video.fps_n = 0;
}

/// The timestamp that has stream time 0.
GstClockTimeDiff zero_of(const GstSegment& segment) {
  return GST_CLOCK_DIFF(segment.time, segment.start);
}

}  // namespace

double typical_fps(std::vector<double> intervals, double quantile) {
  std::ranges::sort(intervals);
  const double typical =
      intervals[static_cast<size_t>(quantile * static_cast<double>(intervals.size()))];
  double frames = 0;
  double seconds = 0;
  for (const double interval : intervals) {
    if (std::abs(interval - typical) > typical / 4) continue;
    frames += 1;
    seconds += interval;
  }
  return frames / seconds;
}

MediaClock::MediaClock(const LogSettings& settings, GstPad* sink_pad)
    : sink_pad_(sink_pad),
      media_uri_(uri_of_media(settings.media)),
      chosen_rate_(parse_timecode_rate(settings.timecode_rate)),
      start_(parse_start_timecode(settings.start_timecode)) {
  if (settings.video_start >= 0) chosen_video_start_ = seconds_of(settings.video_start);
}

void MediaClock::note(GstEvent* event) {
  if (GST_EVENT_TYPE(event) == GST_EVENT_FLUSH_STOP) events_.flush = true;
  if (GST_EVENT_TYPE(event) == GST_EVENT_SEGMENT) events_.segment = true;
  if (GST_EVENT_TYPE(event) == GST_EVENT_CAPS) read_frame_rate(event, video_);
  if (GST_EVENT_TYPE(event) == GST_EVENT_STREAM_START) {
    const char* stream_id = nullptr;
    gst_event_parse_stream_start(event, &stream_id);
    std::string& uri = events_.stream_uri.emplace(uri_of_stream(sink_pad_, stream_id));
    // Some elements make up IDs. By a later stream, a source may have gone on to another file.
    if (uri.empty() && streams_.empty()) uri = upstream_uri(sink_pad_);
  }
  if (GST_EVENT_TYPE(event) == GST_EVENT_TAG && !events_.tagged_timecode) {
    GstTagList* tags = nullptr;
    gst_event_parse_tag(event, &tags);
    events_.tagged_timecode = timecode_in_tags(tags);
  }
}

MediaPlace MediaClock::place(GstBuffer* buffer, const GstSegment& segment) {
  if (!has_whole_frame_) {
    // GStreamer's decoders show what comes before the first keyframe, and FFmpeg does not.
    has_whole_frame_ = !GST_BUFFER_FLAG_IS_SET(buffer, GST_BUFFER_FLAG_CORRUPTED);
    streams_.resize(has_whole_frame_ ? 0 : 1);
    first_fps_ = caps_fps();
    if (!has_whole_frame_) return {.span = {}, .is_shown = false};
  }
  const Events events = std::exchange(events_, {});
  const GstClockTime duration = stated_duration(buffer, video_);
  runs_backward_ = segment.rate * segment.applied_rate < 0;
  rate_is_exact_ = rate_is_exact_ && caps_fps() == first_fps_ && TimecodeRate::matching(first_fps_);

  bool follows = !events.flush;
  if (opens_stream(events, signed_stream_time(GST_BUFFER_PTS(buffer), segment))) {
    follows = false;
    if (!open_stream(buffer, segment, events)) {
      last_ = {furthest_, furthest_};
      // A seek may come before the second frame.
      if (const auto end = signed_stream_time(segment.start + duration, segment))
        origin_ = seconds_of(*end) - furthest_;
      return {.span = last_, .stream = streams_.size() - 1, .is_shown = false};
    }
  }

  const std::optional<GstClockTimeDiff> timestamp = steady_time_of(buffer, segment);
  const std::optional<double> stamp =
      timestamp ? std::optional(seconds_of(*timestamp)) : std::nullopt;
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
  if (follows && start > last_.start && first_intervals_.size() < kIntervalsForRate)
    first_intervals_.push_back(start - last_.start);
  last_ = {start, start + clipped + seconds_of(time.interval)};
  furthest_ = std::max(furthest_, last_.end);
  return {last_, streams_.size() - 1, follows};
}

bool MediaClock::open_stream(GstBuffer* buffer, const GstSegment& segment, const Events& events) {
  const bool is_first = streams_.empty();
  const bool was_missed = is_first && events.flush && segment.time > 0;
  missed_first_frame_ = missed_first_frame_ || was_missed;
  origin_ = was_missed ? std::optional(0.0) : std::nullopt;
  jump_to(furthest_);

  const std::string uri = events.stream_uri.value_or("");
  const MediaFacts facts = find_media_facts(sink_pad_, segment, uri, media_uri_);
  const GstClockTimeDiff time = signed_stream_time(GST_BUFFER_PTS(buffer), segment).value_or(0);
  if (is_first && !was_missed && facts.start)
    found_video_start_ = std::max(seconds_of(time - *facts.start), 0.0);
  first_zero_ =
      facts.container == Container::kMatroska ? std::optional(zero_of(segment)) : std::nullopt;
  zero_shift_ = 0;

  MediaStream stream{uri, furthest_, facts.has_audio, timecode_of_frame(buffer)};
  if (stream.timecode && was_missed) stream.timecode_time = seconds_of(time);
  if (!stream.timecode) stream.timecode = events.tagged_timecode;
  if (!stream.timecode) stream.timecode = facts.timecode;
  CL_INFO(GST_PAD_PARENT(sink_pad_),
          "stream %zu has %s and %s timecode; the video starts at %.6f s", streams_.size(),
          stream.has_audio ? "sound" : "no sound", stream.timecode ? "a" : "no", video_start());
  streams_.push_back(std::move(stream));
  return was_missed || !facts.clips_first_frame || GST_BUFFER_PTS(buffer) > segment.start;
}

std::optional<GstClockTimeDiff> MediaClock::steady_time_of(const GstBuffer* buffer,
                                                           const GstSegment& segment) {
  const std::optional<GstClockTimeDiff> time = signed_stream_time(GST_BUFFER_PTS(buffer), segment);
  if (!time || !first_zero_) return time;
  const GstClockTimeDiff shift = std::max<GstClockTimeDiff>(*first_zero_ - zero_of(segment), 0);
  if (streams_.size() == 1) found_video_start_ += seconds_of(shift - zero_shift_);
  zero_shift_ = shift;
  return *time - shift;
}

void MediaClock::jump_to(double seconds) {
  repair_ = {};
  base_ = seconds;
}

bool MediaClock::opens_stream(const Events& events, std::optional<GstClockTimeDiff> time) const {
  if (streams_.empty()) return true;
  if (!events.stream_uri) return false;
  // Demuxers also announce a stream anew within one file, as at a change of programme.
  const bool starts_over =
      !events.flush && time && origin_ && seconds_of(*time) - *origin_ <= last_.start;
  return starts_over || *events.stream_uri != streams_.back().uri;
}

Timecodes MediaClock::timecodes(size_t stream) const {
  const TimecodeRate rate = this->rate();
  if (start_) return {rate, *start_};
  const auto label_of = [&](const MediaStream& one) -> std::optional<TimecodeLabel> {
    if (!one.timecode) return std::nullopt;
    SourceTimecode code = *one.timecode;
    if (code.base == 0) code.base = video_rate().base;
    return code.label_at(rate);
  };
  const TimecodeLabel zero{.drops = rate.can_drop()};
  const bool drops = label_of(streams_.front()).value_or(zero).drops;
  std::optional<TimecodeLabel> label = label_of(streams_[stream]);
  if (label) label->drops = drops;
  if (label && label->exists_at(rate))
    return {rate, *label, -rate.frame_at(streams_[stream].timecode_time)};
  // Zero is the start of the media. Less than a frame, as from an audio codec's delay, is no shift.
  const double lead = stream == 0 ? video_start() + kTimestampRounding : 0;
  return {rate, {.drops = drops}, video_start() > 0 ? static_cast<int64_t>(lead * rate.fps()) : 0};
}

TimecodeRate MediaClock::rate() const { return chosen_rate_ ? *chosen_rate_ : video_rate(); }

TimecodeRate MediaClock::video_rate() const {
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
