// Ends a segment without holding up an application that loops it.
#pragma once

#include <functional>

#include "gst/lib/common/pointers.hpp"

namespace cllookahead {

/// Calls `drain_and_forward` with a SEGMENT_DONE event, under the stream lock of the pad that it
/// came to, and before anything serialized that follows it. It must not throw.
///
/// While the pipeline prerolls, that happens later and on another thread. A segment shorter than an
/// element's delay ends before any sink has a frame, and the application answers with its next
/// seek. That seek holds the state lock and waits for the streaming thread, so a streaming thread
/// that pushed the frames would wait for PLAYING for ever.
bool end_segment(GstPad* sink_pad, EventPtr event, std::function<bool(EventPtr)> drain_and_forward);

}  // namespace cllookahead
