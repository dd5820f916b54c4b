// Force-key-unit requests from either side, matched to frames by running time.
#pragma once

#include <gst/gst.h>

#include <mutex>
#include <optional>
#include <vector>

namespace cllookahead {

struct KeyframeRequest {
  GstClockTime running_time = GST_CLOCK_TIME_NONE;  ///< None asks for the next frame.
  gboolean all_headers = FALSE;
  guint count = 0;
};

/// Takes the place of GstVideoEncoder's own matching, which before GStreamer 1.24.13 fires early on
/// a timed request that comes before the first output, and then ignores all later ones.
/// Thread-safe.
class KeyframeRequests {
 public:
  /// Returns whether `event` is a request.
  bool add(GstEvent* event);

  /// Removes the requests that the frame at `running_time` answers, and returns them as one. None
  /// is answered within `min_interval` of the last keyframe.
  std::optional<KeyframeRequest> take_due(GstClockTime running_time, GstClockTime min_interval);

  /// Tells of a keyframe, asked for or not.
  void note_keyframe(GstClockTime running_time);
  void clear();

 private:
  std::mutex mutex_;
  std::vector<KeyframeRequest> waiting_;
  GstClockTime last_keyframe_ = GST_CLOCK_TIME_NONE;
};

}  // namespace cllookahead
