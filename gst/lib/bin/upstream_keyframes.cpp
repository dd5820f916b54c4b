#include "gst/lib/bin/upstream_keyframes.hpp"

#include <gst/video/video.h>

#include "gst/lib/meta/plan_view.hpp"

namespace cllookahead::bin {

bool UpstreamKeyframes::take(GstEvent* event) {
  const std::optional<KeyframeRequest> request = parse_keyframe_request(event);
  return request && request->planned_frame && events_.add(event);
}

EventPtr UpstreamKeyframes::request_for(GstBuffer* frame) {
  constexpr GstClockTime kNextFrame = GST_CLOCK_TIME_NONE;
  const std::optional<FramePlan> plan = frame_plan_of(frame);
  const bool is_first = !planned_;
  if (is_first) planned_.emplace();
  planned_->push(plan, false);
  const std::optional<KeyframeRequest> due =
      events_.take_due(kNextFrame, plan ? plan->number : G_MAXUINT64);
  if (!due && (!planned_->is_at_keyframe() || is_first)) return nullptr;
  return EventPtr(gst_video_event_new_downstream_force_key_unit(
      kNextFrame, kNextFrame, kNextFrame, due && due->all_headers, due ? due->count : 0));
}

void UpstreamKeyframes::reset() {
  events_.clear();
  planned_.reset();
}

}  // namespace cllookahead::bin
