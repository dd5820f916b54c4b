// The panels at the picture's edges: frame type, scene marks, legend and cost chart.
#pragma once

#include <deque>

#include "gst/lib/meta/gstcllookaheadmeta.h"
#include "gst/overlay/block_layers.hpp"
#include "gst/overlay/canvas.hpp"

namespace cllookahead {

struct ChartedFrame {
  uint64_t cost;
  GstClLookaheadFrameType type;
  bool scene_cut;
  bool in_transition;
};

/// The frames shown lately, up to kHistoryLength. The last one is the current frame.
using History = std::deque<ChartedFrame>;
inline constexpr size_t kHistoryLength = 100;

void draw_frame_type(Canvas& canvas, const GstClLookaheadFrameInfo& frame);
void draw_scene_marks(Canvas& canvas, const GstClLookaheadFrameInfo& frame, const History& history);
void draw_legend(Canvas& canvas, const HeatScale& scale);
void draw_chart(Canvas& canvas, const GstClLookaheadFrameInfo& frame, const History& history);

}  // namespace cllookahead
