// Whether upstream is offered a GPU's memory. Decoders pick their own wherever it is allowed, and
// an element that takes any memory may not expect it.
#pragma once

#include <gst/gst.h>

namespace cllookahead {

/// Changes the answer to a CAPS query on `sink_pad`, so that upstream picks a GPU's memory only if
/// it has no other, or if the peer of `source_pad` names that memory. That pad may be null.
void prefer_system_memory(GstQuery* query, GstPad* sink_pad, GstPad* source_pad);

}  // namespace cllookahead
