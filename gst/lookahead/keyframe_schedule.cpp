#include "gst/lookahead/keyframe_schedule.hpp"

#include <algorithm>

#include "gst/lib/common/keyframe_requests.hpp"

namespace cllookahead {

bool KeyframeSchedule::add_request(GstEvent* event) {
  const std::optional<KeyframeRequest> request = parse_keyframe_request(event);
  if (!request) return false;
  const GstClockTime due =
      GST_CLOCK_TIME_IS_VALID(request->running_time) ? request->running_time : 0;
  const std::lock_guard lock(mutex_);
  requests_.emplace(due,
                    KeyUnitRequest{request->all_headers, request->count, request->from_upstream});
  return true;
}

void KeyframeSchedule::set_grid(GstClockTime segment_duration) {
  const std::lock_guard lock(mutex_);
  segment_duration_ = GST_CLOCK_TIME_IS_VALID(segment_duration) ? segment_duration : 0;
}

void KeyframeSchedule::reset() {
  const std::lock_guard lock(mutex_);
  requests_.clear();
  origin_.reset();
  whole_milliseconds_ = true;
}

KeyframeDemand KeyframeSchedule::demand_for(const FrameTime& time) {
  KeyframeDemand demand;
  const GstClockTime now = time.running_time;
  if (!GST_CLOCK_TIME_IS_VALID(now)) return demand;  // Outside the segment; encoders drop it.

  const std::lock_guard lock(mutex_);
  whole_milliseconds_ = whole_milliseconds_ && now % GST_MSECOND == 0;
  while (!requests_.empty() && requests_.begin()->first <= now) {
    const KeyUnitRequest due = requests_.extract(requests_.begin()).mapped();
    const KeyUnitRequest before = demand.request.value_or(due);
    demand.request = {due.all_headers || before.all_headers, std::max(due.count, before.count),
                      due.from_upstream || before.from_upstream};
  }
  demand.keyframe = reaches_grid_point(now) || demand.request;

  GstClockTime next = grid_point_after(latest_);
  if (!requests_.empty()) next = std::min(next, requests_.begin()->first);
  demand.frames_to_next = frames_until(next, time);
  return demand;
}

bool KeyframeSchedule::reaches_grid_point(GstClockTime now) {
  // Jitter must not repeat a grid point, but after a long jump back, waiting for the old time to
  // return would leave the stream without any.
  const bool jumped_back =
      now < latest_ && latest_ - now > std::max<GstClockTime>(segment_duration_, GST_SECOND);
  if (!origin_ || jumped_back) {
    origin_ = latest_ = now;
    return segment_duration_ > 0;
  }
  const bool reached = now >= grid_point_after(latest_);
  latest_ = std::max(latest_, now);
  return reached;
}

// Each point comes from the origin by one multiplication, so no error adds up.
GstClockTime KeyframeSchedule::grid_point_after(GstClockTime time) const {
  if (segment_duration_ == 0 || !origin_) return GST_CLOCK_TIME_NONE;
  const GstClockTime point_before = time - (time - *origin_) % segment_duration_;
  GstClockTime point = 0;
  return g_uint64_checked_add(&point, point_before, segment_duration_) ? point
                                                                       : GST_CLOCK_TIME_NONE;
}

int KeyframeSchedule::frames_until(GstClockTime due, const FrameTime& time) const {
  if (!GST_CLOCK_TIME_IS_VALID(due)) return 0;
  // Timestamps are rounded, and a frame that is due exactly must not count as one more.
  const GstClockTime rounding = whole_milliseconds_ ? GST_MSECOND / 2 : GST_USECOND;
  const GstClockTime wait = std::max(due - time.running_time, rounding + 1) - rounding;
  const guint64 frames = (wait - 1) / time.interval + 1;
  return frames <= G_MAXINT16 ? static_cast<int>(frames) : 0;
}

}  // namespace cllookahead
