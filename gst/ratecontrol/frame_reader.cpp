#include "gst/ratecontrol/frame_reader.hpp"

#include <algorithm>
#include <cmath>

#include "gst/lib/common/formats.hpp"
#include "gst/lib/common/pixels.hpp"
#include "gst/lib/common/pointers.hpp"
#include "gst/lib/meta/plan_view.hpp"

namespace cllookahead::control {
namespace {

/// The rest of a longer pause earns no bits.
constexpr GstClockTimeDiff kMaxGap = 2 * GST_SECOND;

/// For delimiters and the like. A rate that is too low for them turns even black to grey.
constexpr double kSpareBits = 100;

GstClockTimeDiff length_of(const FrameTime& when) {
  return std::min(when.length, when.interval + kMaxGap);
}

/// The QP above the CRF that would leave the same error in every block.
double mean_qp(const FrameLoad& load) {
  double energy = 0;
  for (const BlockGroup& group : load.groups) energy += group.share * std::exp2(2 * group.step);
  return kQpPerOctave * std::log2(energy) / 2;
}

}  // namespace

FrameReader::FrameReader(GstElement* element, const Encoding& encoding, double extra_bits)
    : element_(element), forecast_(encoding), extra_bits_(extra_bits) {
  if (!encoding.rules) planned_meter_.emplace(Encoding::clx264enc(Preset::kMedium));
}

bool FrameReader::set_caps(GstCaps* caps) {
  // Frames in a GPU's memory would take too long to fetch.
  is_readable_ =
      gst_caps_can_intersect(caps, CapsPtr(gst_caps_from_string(CLLOOKAHEAD_VIDEO_CAPS)).get());
  return gst_video_info_from_caps(&video_, caps);
}

// A frame counts from the end of the one before to its own, so the seconds add up to the time that
// the timestamps span, whatever the durations say.
SeenFrame FrameReader::follow_time(const FrameTime& when) {
  constexpr double kKept = 0.8;
  constexpr GstClockTimeDiff kLeastLength = GST_SECOND / 10'000;
  if (!timeline_.counted_until) timeline_.origin = when.running_time - when.start;
  GstClockTimeDiff length = length_of(when);
  if (when.duration > 0 && timeline_.counted_until) {
    length += std::min(when.start - *timeline_.counted_until, kMaxGap);
  }
  timeline_.counted_until = when.start + (when.duration > 0 ? length_of(when) : 0);

  SeenFrame frame{.time = seconds_of(timeline_.origin + when.start)};
  frame.demand.seconds = std::min(seconds_of(std::max(length, kLeastLength)), 3600.0);
  timeline_.shift = frame.time - seconds_of(when.running_time);
  timeline_.seconds = kKept * timeline_.seconds + frame.demand.seconds;
  timeline_.durations = kKept * timeline_.durations + seconds_of(length_of(when));
  timeline_.frames = kKept * timeline_.frames + 1;
  frame.spacing = timeline_.seconds / timeline_.durations;
  return frame;
}

ColourLoad FrameReader::measure_colour(GstBuffer* buffer) {
  if (!is_readable_) return {};
  const MappedFrame frame(buffer, video_);
  return colour_meter_.next(yuv_view(frame, GST_VIDEO_COMP_Y),
                            {yuv_view(frame, GST_VIDEO_COMP_U), yuv_view(frame, GST_VIDEO_COMP_V)});
}

// B-frames take their quality from the frames around them.
void FrameReader::follow_quantizer(const FramePlan& plan, const FrameLoad& load,
                                   GstClockTime duration) {
  const auto planned = planned_meter_ ? planned_meter_->next(plan, duration) : std::nullopt;
  if (!planned || is_b(plan.type)) return;
  const double news = is_intra(plan.type) ? 1 : 0.3;
  planned_qp_ = std::lerp(planned_qp_, mean_qp(*planned), news);
  crf_shift_ = std::lerp(crf_shift_, mean_qp(*planned) - mean_qp(load), news);
}

std::optional<SeenFrame> FrameReader::read(GstBuffer* buffer, const GstSegment& segment,
                                           bool for_crf) {
  const FrameTime when = timeline_.clock.time_of(buffer, video_, segment);
  if (!GST_CLOCK_TIME_IS_VALID(when.running_time)) return std::nullopt;
  stream_time_ = when.stream_time;
  SeenFrame frame = follow_time(when);
  const double seconds = frame.demand.seconds;

  const Size size{video_.width, video_.height};
  const double pixels = static_cast<double>(size.width) * size.height;
  const std::optional<FramePlan> plan = plan_of(buffer);
  planned_gop_ = plan ? plan->limits.key_int_max : 0;
  if (plan) frame.type = plan->type;
  const auto measured = forecast_.add(plan, size, length_of(when));
  if (!measured || !plan) {
    no_metas_.post(element_, GST_STREAM_ERROR_FORMAT,
                   "Frames lack the lookahead's metas, so the rate follows only the coded sizes. "
                   "Put cllookahead before this element, and after any crop or flip.");
    frame.demand = Demand::typical(pixels, seconds);
    return frame;
  }
  if (for_crf) follow_quantizer(*plan, measured->load, length_of(when));

  // The colour of coming frames is not known, so it is taken to go on as it is.
  const auto completed = [this, size, colour = measure_colour(buffer)](Demand demand,
                                                                       FrameType type) {
    colour.add_to(demand, is_intra(type) ? type : FrameType::kP, size);
    demand.bits.scale(extra_bits_);
    for (double& bits : demand.bits.knots) bits += kSpareBits;
    return demand;
  };
  frame.demand = completed({measured->bits, RateCurve::errors_of(measured->load, size, seconds),
                            seconds, seconds * pixels},
                           plan->type);
  frame.as_keyframe =
      is_intra(plan->type)
          ? frame.demand.bits
          : completed({forecast_.as_keyframe(*plan, seconds), {}, seconds}, FrameType::kIdr).bits;

  // Text that scrolls in is coded anew several times, while the analysis finds it a cheap match.
  constexpr double kCodedAgain = 0.45;
  RateCurve entering;
  if (plan->blocks) entering.add(frame.as_keyframe, kCodedAgain * entering_share(*plan->blocks));
  frame.demand.bits.raise_to(entering);

  frame.coming_types = plan->coming_types;
  frame.coming = [=, this, plan = *plan] {
    std::vector<Demand> coming = forecast_.demands(plan, timeline_.seconds / timeline_.frames);
    for (size_t i = 0; i < coming.size(); ++i) {
      coming[i] = completed(coming[i], plan.coming_types[i]);
      coming[i].bits.raise_to(entering);
    }
    return coming;
  };
  return frame;
}

}  // namespace cllookahead::control
