#include "gst/lib/bin/upstream_keyframes.hpp"

#include <gst/video/video.h>

namespace cllookahead::bin {

bool UpstreamKeyframes::take(GstEvent* event) {
  const std::optional<KeyframeRequest> request = parse_keyframe_request(event);
  return request && request->planned_frame && events_.add(event);
}

EventPtr UpstreamKeyframes::request_for(GstBuffer* frame) {
  constexpr GstClockTime kNextFrame = GST_CLOCK_TIME_NONE;
  GstClLookaheadFrameInfo plan;
  const bool has_plan = gst_buffer_get_cl_lookahead_frame_info(frame, &plan);
  const bool is_first = !planned_;
  if (is_first) planned_.emplace();
  const bool is_keyframe = planned_->is_keyframe(has_plan ? &plan : nullptr);
  const std::optional<KeyframeRequest> due =
      events_.take_due(kNextFrame, has_plan ? plan.frame_number : G_MAXUINT64);
  if (!due && (!is_keyframe || is_first)) return nullptr;
  return EventPtr(gst_video_event_new_downstream_force_key_unit(
      kNextFrame, kNextFrame, kNextFrame, due && due->all_headers, due ? due->count : 0));
}

void UpstreamKeyframes::reset() {
  events_.clear();
  planned_.reset();
}

}  // namespace cllookahead::bin
