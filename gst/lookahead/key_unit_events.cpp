#include "gst/lookahead/key_unit_events.hpp"

#include "gst/lib/common/keyframe_requests.hpp"

namespace cllookahead {

void send_key_unit_event(GstPad* src_pad, const FrameTime& time, guint64 frame_number,
                         const KeyUnitRequest& request) {
  GstEvent* event = gst_video_event_new_downstream_force_key_unit(
      time.timestamp, time.stream_time, time.running_time, request.all_headers, request.count);
  mark_as_planned(event, frame_number);
  gst_pad_push_event(src_pad, event);
}

}  // namespace cllookahead
