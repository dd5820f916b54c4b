#include "gst/lookahead/key_unit_events.hpp"

namespace cllookahead {

void send_key_unit_event(GstPad* src_pad, const FrameTime& time, const KeyUnitRequest& request) {
  gst_pad_push_event(src_pad, gst_video_event_new_downstream_force_key_unit(
                                  time.timestamp, time.stream_time, time.running_time,
                                  request.all_headers, request.count));
}

}  // namespace cllookahead
