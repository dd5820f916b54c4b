#include "gst/lookahead/lookahead_processor.hpp"

#include <gst/base/gstbasetransform.h>

#include "gst/lib/common/element.hpp"
#include "gst/lib/common/errors.hpp"
#include "gst/lib/common/properties.hpp"
#include "gst/lib/common/text.hpp"

namespace cllookahead {
namespace {

/// With only keyframes there is nothing to propagate. The meta must say so too, since an
/// encoder raises its QP by the offsets' expected mean.
LookaheadSettings effective(LookaheadSettings settings) {
  if (settings.plan.key_int_max == 1) settings.analysis.propagation_strength = 0;
  return settings;
}

/// Empty if there is none.
std::string contradiction_in(const LookaheadProperties& properties) {
  const PlanSettings& plan = properties.engine.plan;
  if (!properties.key_int_min_is_set || plan.key_int_max == 0 ||
      plan.key_int_min <= plan.key_int_max) {
    return {};
  }
  return format_text("key-int-min=%d contradicts key-int-max=%d: the minimum is above the maximum.",
                     plan.key_int_min, plan.key_int_max);
}

}  // namespace

LookaheadProperties LookaheadProcessor::properties() const {
  return locked_copy(element_, properties_);
}

void LookaheadProcessor::check_settings() const {
  const std::string contradiction = contradiction_in(properties());
  if (!contradiction.empty()) throw ElementError(GST_LIBRARY_ERROR_SETTINGS, contradiction);
}

void LookaheadProcessor::reset() noexcept {
  requests_.clear();
  grid_ = {};
  workaround_.withdraw();
}

int LookaheadProcessor::open(Size size, const Resources& resources) {
  const LookaheadProperties current = properties();
  // Only a change while running gets here. The other property may be set next, so only warn.
  if (const std::string contradiction = contradiction_in(current); !contradiction.empty()) {
    post_warning(element_, GST_LIBRARY_ERROR_SETTINGS, contradiction + " The maximum holds.");
  }
  settings_ = effective(current.engine);
  const PlanSettings& plan = settings_.plan;
  CL_INFO(element_, "planning with depth=%d bframes=%d scenecut=%d key-int-min=%d key-int-max=%d",
          plan.depth, plan.longest_b_run(), plan.scenecut, plan.key_int_min, plan.key_int_max);
  engine_ = std::make_unique<Lookahead>(size, settings_, resources);
  return engine_->delay();
}

void LookaheadProcessor::close() noexcept {
  engine_ = nullptr;
  forget_frames();
}

void LookaheadProcessor::restart() {
  engine_->reset();
  forget_frames();
}

void LookaheadProcessor::forget_frames() noexcept {
  answered_.clear();
  messages_ = {};
}

bool LookaheadProcessor::is_stale() const { return effective(properties().engine) != settings_; }

void LookaheadProcessor::push(HeldFrame& frame) {
  InputFrame input{.luma = frame.luma, .chroma = frame.chroma};
  input.duration_ns = static_cast<int64_t>(std::min<guint64>(frame.time.duration, G_MAXINT64));
  std::optional<KeyframeRequest>& request = answered_.emplace_back();
  // A frame outside the segment has no running time, and encoders drop it.
  if (const GstClockTime now = frame.time.running_time; GST_CLOCK_TIME_IS_VALID(now)) {
    request = requests_.take_due(now, std::nullopt);
    input.keyframe = grid_.advance(now, properties().segment_duration) || request;
    input.frames_to_keyframe = grid_.frames_to_keyframe(frame.time, requests_.next_time());
  }
  if (input.keyframe) {
    CL_DEBUG(element_, "frame %" G_GUINT64_FORMAT " must be a keyframe, %s", frame.number,
             request ? "by request" : "for the grid");
  }
  engine_->push(input, [&frame](InputFrame& read) { frame.download(read.luma, &read.chroma); });
}

void LookaheadProcessor::pop(HeldFrame& frame) {
  FrameResult result = engine_->pop();
  // The engine saw nothing before this frame, but for a viewer another shot begins.
  result.scene.cut = result.scene.cut || frame.starts_new_stream;
  const std::optional<KeyframeRequest> request = answered_.front();
  answered_.pop_front();
  log_decisions(element_, frame, result);
  attach_metas(frame, result, settings_);
  messages_.post_for(element_, frame, result);
  if (result.type == FrameType::kIdr) announce_keyframe(frame, request);
}

void LookaheadProcessor::announce_keyframe(const HeldFrame& frame,
                                           const std::optional<KeyframeRequest>& request) {
  if (!GST_CLOCK_TIME_IS_VALID(frame.time.running_time)) return;
  const LookaheadProperties current = properties();
  // An encoder makes its first frame a keyframe unasked. An event from upstream always goes on.
  const bool is_needed = current.force_key_units && (frame.number > 0 || request);
  if (!is_needed && !(request && request->from_upstream)) return;

  GstPad* src_pad = GST_BASE_TRANSFORM_SRC_PAD(element_);
  if (current.encoder_workaround) {
    workaround_.apply(src_pad);
  } else {
    workaround_.withdraw();
  }
  const FrameTime& time = frame.time;
  GstEvent* event = gst_video_event_new_downstream_force_key_unit(
      time.timestamp, time.stream_time, time.running_time, request && request->all_headers,
      request ? request->count : 0);
  mark_as_planned(event, frame.number);
  gst_pad_push_event(src_pad, event);
}

bool LookaheadProcessor::take_request(GstEvent* event) {
  if (!requests_.add(event)) return false;
  CL_DEBUG(element_, "taking the request %" GST_PTR_FORMAT, event);
  return true;
}

}  // namespace cllookahead
