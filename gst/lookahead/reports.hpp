// Puts the engine's results on the buffers, on the bus and in the debug log.
#pragma once

#include "engine/lookahead/results.hpp"
#include "engine/lookahead/settings.hpp"
#include "gst/lib/stream/held_frame.hpp"

namespace cllookahead {

/// Attaches both metas. The block arrays are shared with the engine, not copied.
void attach_metas(HeldFrame& frame, const FrameResult& result, const LookaheadSettings& settings);

void log_decisions(GstElement* element, const HeldFrame& frame, const FrameResult& result);

/// Posts one element message for each cut, and one for each transition when it ends.
class SceneMessages {
 public:
  void post_for(GstElement* element, const HeldFrame& frame, const FrameResult& result);

 private:
  StructurePtr open_transition_;
};

}  // namespace cllookahead
