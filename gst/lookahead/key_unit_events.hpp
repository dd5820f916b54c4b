// Tells stock encoders where the keyframes are.
#pragma once

#include "gst/lookahead/keyframe_schedule.hpp"

namespace cllookahead {

/// Pushes one timed force-key-unit event for the frame that is about to leave `src_pad`.
void send_key_unit_event(GstPad* src_pad, const FrameTime& time, guint64 frame_number,
                         const KeyUnitRequest& request);

}  // namespace cllookahead
