#include "gst/lib/common/keyframe_requests.hpp"

#include <gst/video/video.h>

#include <algorithm>

namespace cllookahead {

namespace {

constexpr char kPlannedFrameField[] = "cllookahead-frame-number";

/// GStreamer's parsers add a pad's offset even to "none", and turn any time into 0 when the offset
/// is positive.
GstClockTime requested_time(GstEvent* event) {
  GstClockTime written = GST_CLOCK_TIME_NONE;
  gst_structure_get_clock_time(gst_event_get_structure(event), "running-time", &written);
  if (!GST_CLOCK_TIME_IS_VALID(written)) return GST_CLOCK_TIME_NONE;
  const gint64 offset = gst_event_get_running_time_offset(event);
  const auto distance = static_cast<guint64>(offset);
  return offset < 0 ? written - std::min(written, -distance)
                    : written + std::min(distance, GST_CLOCK_TIME_NONE - 1 - written);
}

}  // namespace

std::optional<KeyframeRequest> parse_keyframe_request(GstEvent* event) {
  KeyframeRequest request;
  gboolean all_headers = FALSE;
  request.from_upstream = gst_video_event_parse_downstream_force_key_unit(
      event, nullptr, nullptr, nullptr, &all_headers, &request.count);
  if (!request.from_upstream && !gst_video_event_parse_upstream_force_key_unit(
                                    event, nullptr, &all_headers, &request.count)) {
    return std::nullopt;
  }
  request.all_headers = all_headers;
  request.running_time = requested_time(event);
  if (guint64 number = 0;
      gst_structure_get_uint64(gst_event_get_structure(event), kPlannedFrameField, &number)) {
    request.planned_frame = number;
  }
  return request;
}

void mark_as_planned(GstEvent* event, guint64 frame_number) {
  gst_structure_set(gst_event_writable_structure(event), kPlannedFrameField, G_TYPE_UINT64,
                    frame_number, nullptr);
}

bool KeyframeRequests::add(GstEvent* event) {
  const std::optional<KeyframeRequest> request = parse_keyframe_request(event);
  if (!request) return false;
  const std::lock_guard lock(mutex_);
  waiting_.push_back(*request);
  return true;
}

std::optional<KeyframeRequest> KeyframeRequests::take_due(GstClockTime running_time,
                                                          std::optional<guint64> number,
                                                          GstClockTime min_interval) {
  const std::lock_guard lock(mutex_);
  const bool timed = GST_CLOCK_TIME_IS_VALID(running_time);
  const bool after_keyframe = timed && last_keyframe_ <= running_time;
  const bool too_soon = after_keyframe && GST_CLOCK_TIME_IS_VALID(min_interval) &&
                        running_time - last_keyframe_ < min_interval;

  std::optional<KeyframeRequest> due;
  std::erase_if(waiting_, [&](const KeyframeRequest& request) {
    if (request.planned_frame && number) {
      if (*request.planned_frame > *number) return false;
    } else if (too_soon) {
      return false;
    } else if (GST_CLOCK_TIME_IS_VALID(request.running_time)) {
      if (!timed || request.running_time > running_time) return false;
      // A request that came late may have had its keyframe already.
      if (after_keyframe && request.running_time <= last_keyframe_) return true;
    }
    if (!due)
      due = KeyframeRequest{.running_time = running_time, .planned_frame = request.planned_frame};
    if (due->planned_frame != request.planned_frame) due->planned_frame.reset();
    due->all_headers |= request.all_headers;
    due->from_upstream |= request.from_upstream;
    due->count = std::max(due->count, request.count);
    return true;
  });
  return due;
}

GstClockTime KeyframeRequests::next_time() const {
  const std::lock_guard lock(mutex_);
  GstClockTime next = GST_CLOCK_TIME_NONE;
  for (const KeyframeRequest& request : waiting_) next = std::min(next, request.running_time);
  return next;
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
