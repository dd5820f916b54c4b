// Force-key-unit requests from either side, and the frames that they fall on.
#pragma once

#include <gst/gst.h>

#include <mutex>
#include <optional>
#include <vector>

namespace cllookahead {

struct KeyframeRequest {
  GstClockTime running_time = GST_CLOCK_TIME_NONE;  ///< None asks for the next frame.
  bool all_headers = false;
  guint count = 0;
  bool from_upstream = false;  ///< Whether the event was travelling downstream.
  /// The frame number of the planned IDR, if the event only repeats the plan for stock encoders.
  std::optional<guint64> planned_frame;
};

/// Empty if `event` is no force-key-unit event. The time includes the pad offsets that it crossed.
std::optional<KeyframeRequest> parse_keyframe_request(GstEvent* event);

/// Marks a writable force-key-unit event as that of the plan's IDR at `frame_number`.
void mark_as_planned(GstEvent* event, guint64 frame_number);

/// A thread-safe queue of requests. In the encoders it replaces GstVideoEncoder's own, which before
/// GStreamer 1.24.13 fires early on a timed request that comes before the first output, and then
/// ignores all later ones.
class KeyframeRequests {
 public:
  /// Returns whether `event` is a request.
  bool add(GstEvent* event);

  /// Removes the requests that are due at a frame, and returns them merged into one. None is due
  /// within `min_interval` of the last keyframe. If the frame has a `number` in the plan, requests
  /// with a `planned_frame` are matched by that, since timestamps may have changed.
  std::optional<KeyframeRequest> take_due(GstClockTime running_time, std::optional<guint64> number,
                                          GstClockTime min_interval = 0);

  /// The earliest running time that a waiting request names; none if there is no such request.
  [[nodiscard]] GstClockTime next_time() const;

  /// Tells of a keyframe, asked for or not.
  void note_keyframe(GstClockTime running_time);
  void clear();

 private:
  mutable std::mutex mutex_;
  std::vector<KeyframeRequest> waiting_;
  GstClockTime last_keyframe_ = GST_CLOCK_TIME_NONE;
};

}  // namespace cllookahead
