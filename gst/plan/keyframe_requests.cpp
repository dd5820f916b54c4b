#include "gst/plan/keyframe_requests.hpp"

#include <gst/video/video.h>

namespace cllookahead {

bool KeyframeRequests::add(GstEvent* event) {
  if (!gst_video_event_is_force_key_unit(event)) return false;
  KeyframeRequest request;
  const bool parsed = GST_EVENT_IS_DOWNSTREAM(event)
                          ? gst_video_event_parse_downstream_force_key_unit(
                                event, nullptr, nullptr, &request.running_time,
                                &request.all_headers, &request.count)
                          : gst_video_event_parse_upstream_force_key_unit(
                                event, &request.running_time, &request.all_headers, &request.count);
  const std::lock_guard lock(mutex_);
  if (parsed) waiting_.push_back(request);
  return parsed;
}

std::optional<KeyframeRequest> KeyframeRequests::take_due(GstClockTime running_time,
                                                          GstClockTime min_interval) {
  const std::lock_guard lock(mutex_);
  const bool timed = GST_CLOCK_TIME_IS_VALID(running_time);
  const bool after_keyframe = timed && last_keyframe_ <= running_time;
  if (after_keyframe && GST_CLOCK_TIME_IS_VALID(min_interval) &&
      running_time - last_keyframe_ < min_interval) {
    return std::nullopt;
  }

  std::optional<KeyframeRequest> due;
  std::erase_if(waiting_, [&](const KeyframeRequest& request) {
    if (GST_CLOCK_TIME_IS_VALID(request.running_time)) {
      if (!timed || request.running_time > running_time) return false;
      // A request that came late may have had its keyframe already.
      if (after_keyframe && request.running_time <= last_keyframe_) return true;
    }
    due = {running_time, request.all_headers || (due && due->all_headers), request.count};
    return true;
  });
  return due;
}

void KeyframeRequests::note_keyframe(GstClockTime running_time) {
  const std::lock_guard lock(mutex_);
  last_keyframe_ = running_time;
}

void KeyframeRequests::clear() {
  const std::lock_guard lock(mutex_);
  waiting_.clear();
  last_keyframe_ = GST_CLOCK_TIME_NONE;
}

}  // namespace cllookahead
