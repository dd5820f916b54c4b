// Which frames must be keyframes whatever they show: those on the segment grid, and those asked
// for.
#pragma once

#include <map>
#include <mutex>
#include <optional>

#include "gst/lib/stream/frame_clock.hpp"

namespace cllookahead {

/// What a force-key-unit event asks of the encoder, beyond the keyframe.
struct KeyUnitRequest {
  bool all_headers = false;
  guint count = 0;
  bool from_upstream = false;  ///< Then it was on its way to the encoder already.
};

struct KeyframeDemand {
  bool keyframe = false;
  std::optional<KeyUnitRequest> request;  ///< All that fell on this frame, merged.
  int frames_to_next = 0;                 ///< An estimate; 0 if none is in sight.
};

/// Thread-safe.
class KeyframeSchedule {
 public:
  /// Keeps the event's request and returns true, if it is a force-key-unit event.
  bool add_request(GstEvent* event);
  /// 0 turns the grid off.
  void set_grid(GstClockTime segment_duration);
  /// Drops the requests. The grid will count from the next frame.
  void reset();

  /// Call for each frame, in order.
  KeyframeDemand demand_for(const FrameTime& time);

 private:
  bool reaches_grid_point(GstClockTime now);
  [[nodiscard]] GstClockTime grid_point_after(GstClockTime time) const;
  [[nodiscard]] int frames_until(GstClockTime due, const FrameTime& time) const;

  std::mutex mutex_;
  std::multimap<GstClockTime, KeyUnitRequest> requests_;  ///< By running time; untimed ones at 0.
  GstClockTime segment_duration_ = 0;
  std::optional<GstClockTime> origin_;
  GstClockTime latest_ = 0;         ///< The highest running time since the origin.
  bool whole_milliseconds_ = true;  ///< Whether every time so far has been, as in Matroska.
};

}  // namespace cllookahead
