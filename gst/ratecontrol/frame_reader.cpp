#include "gst/ratecontrol/frame_reader.hpp"

#include <algorithm>
#include <cmath>

#include "gst/lib/meta/plan_view.hpp"

namespace cllookahead::control {
namespace {

/// The rest of a longer pause earns no bits.
constexpr GstClockTimeDiff kMaxGap = GST_SECOND;

GstClockTimeDiff length_of(const FrameTime& when) {
  return std::min(when.length, when.interval + kMaxGap);
}

}  // namespace

FrameReader::FrameReader(GstElement* element, const Encoding& encoding, double extra_bits)
    : element_(element), forecast_(encoding), extra_bits_(extra_bits) {}

double FrameReader::follow_time(const FrameTime& when) {
  constexpr double kMemorySeconds = 4;
  if (timeline_.last) {
    // A frame without a duration counts for the step that led to it.
    const FrameTime& counted = when.duration == 0 ? when : *timeline_.last;
    const double interval = seconds_of(length_of(counted));
    const double step = seconds_of(std::min(when.step, counted.interval + kMaxGap));
    const double decay = std::exp(-interval / kMemorySeconds);
    timeline_.steps = decay * timeline_.steps + step;
    timeline_.intervals = decay * timeline_.intervals + interval;
  } else {
    timeline_.origin = when.running_time - when.start;
  }
  timeline_.last = when;
  const double time = seconds_of(timeline_.origin + when.start);
  timeline_.shift = time - seconds_of(when.running_time);
  return time;
}

double FrameReader::spacing() const {
  constexpr double kJitter = 0.01;
  const double ratio = timeline_.steps / timeline_.intervals;
  return std::abs(ratio - 1) < kJitter ? 1 : std::max(ratio, 0.1);
}

std::optional<SeenFrame> FrameReader::read(GstBuffer* buffer, const GstVideoInfo& video,
                                           const GstSegment& segment) {
  const FrameTime when = timeline_.clock.time_of(buffer, video, segment);
  if (!GST_CLOCK_TIME_IS_VALID(when.running_time)) return std::nullopt;
  stream_time_ = when.stream_time;
  const double seconds = std::clamp(seconds_of(length_of(when)), 1e-4, 3600.0);
  const double time = follow_time(when);

  const Size size{video.width, video.height};
  const double pixels = static_cast<double>(size.width) * size.height;
  const std::optional<FramePlan> plan = plan_of(buffer);
  planned_gop_ = plan ? plan->limits.key_int_max : 0;
  const auto measured = forecast_.add(plan, size, length_of(when));
  if (!measured || !plan) {
    no_metas_.post(element_, GST_STREAM_ERROR_FORMAT,
                   "Frames lack the lookahead's metas, so the rate follows only the coded sizes. "
                   "Put cllookahead before this element, and after any crop or flip.");
    return SeenFrame{time, Demand::typical(pixels, seconds), plan ? plan->type : FrameType::kP};
  }

  Demand demand{measured->bits, RateCurve::errors_of(measured->load, size, seconds), seconds,
                seconds * pixels};
  demand.bits.scale(extra_bits_);
  return SeenFrame{time, demand, plan->type, plan->coming_types, [=, this, plan = *plan] {
                     std::vector<Demand> coming = forecast_.demands(plan, seconds);
                     for (Demand& frame : coming) frame.bits.scale(extra_bits_);
                     return coming;
                   }};
}

}  // namespace cllookahead::control
