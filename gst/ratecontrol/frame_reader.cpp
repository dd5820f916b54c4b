#include "gst/ratecontrol/frame_reader.hpp"

#include <algorithm>

#include "engine/plan/rate_model.hpp"
#include "gst/lib/meta/plan_view.hpp"

namespace cllookahead::control {

FrameReader::FrameReader(GstElement* element, const Encoding& encoding, double extra_bits)
    : element_(element), meter_(encoding), extra_bits_(extra_bits) {}

std::optional<SeenFrame> FrameReader::read(GstBuffer* buffer, const GstVideoInfo& video,
                                           const GstSegment& segment) {
  const FrameTime when = timeline_.clock.time_of(buffer, video, segment);
  if (!GST_CLOCK_TIME_IS_VALID(when.running_time)) return std::nullopt;
  stream_time_ = when.stream_time;
  const double seconds = std::clamp(seconds_of(when.interval), 1e-4, 3600.0);
  double time = seconds_of(when.running_time) + timeline_.shift;
  if (timeline_.last && time <= *timeline_.last) {
    // One repeated timestamp shifts nothing, but a stream that goes back or stands still does.
    const double next = *timeline_.last + (time == *timeline_.last ? seconds / 2 : seconds);
    if (time < *timeline_.last) timeline_.shift += next - time;
    time = next;
  }
  timeline_.last = time;

  const Size size{video.width, video.height};
  SeenFrame frame{.time = time, .pixels = static_cast<double>(size.width) * size.height};
  const std::optional<FramePlan> plan = plan_of(buffer);
  if (plan) frame.type = plan->type;
  planned_gop_ = plan ? plan->limits.key_int_max : 0;
  const std::optional<FrameLoad> load = meter_.next(plan, when.interval);
  if (!load || !plan) {
    no_metas_.post(element_, GST_STREAM_ERROR_FORMAT,
                   "Frames lack the lookahead's metas, so the rate follows only the coded sizes. "
                   "Put cllookahead before this element, and after any crop or flip.");
    frame.demand = Demand::typical(frame.pixels, seconds);
    return frame;
  }

  frame.demand = {.seconds = seconds, .pixel_seconds = frame.pixels * seconds};
  for (size_t i = 0; i < kAnchorCrfs.size(); ++i) {
    frame.demand.bits[i] = extra_bits_ * predict_bits(*load, size, kAnchorCrfs[i]);
    frame.demand.error[i] = seconds * predict_error(*load, size, kAnchorCrfs[i]).coded;
  }
  frame.analysed_pixels = static_cast<double>(load->size.width) * load->size.height;
  frame.cost = plan->cost;
  frame.intra_cost = plan->intra_cost;
  frame.starts_shot = plan->scene_cut;
  frame.coming_types = plan->coming_types;
  frame.coming_costs = plan->coming_costs;
  return frame;
}

}  // namespace cllookahead::control
