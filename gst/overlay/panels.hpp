// The panels at the picture's edges: frame type, scene marks, legend and cost chart.
#pragma once

#include <deque>

#include "gst/lib/meta/gstcllookaheadmeta.h"
#include "gst/overlay/block_layers.hpp"
#include "gst/overlay/canvas.hpp"

namespace cllookahead {

/// The frames shown lately; the last one is the current frame.
class History {
 public:
  static constexpr size_t kLength = 100;

  struct Entry {
    uint64_t cost;
    GstClLookaheadFrameType type;
    bool scene_cut;
    bool in_transition;
  };

  void add(const GstClLookaheadFrameInfo& frame);
  void clear() { entries_.clear(); }
  [[nodiscard]] const std::deque<Entry>& entries() const { return entries_; }

 private:
  std::deque<Entry> entries_;
};

void draw_frame_type(Canvas& canvas, const GstClLookaheadFrameInfo& frame);
void draw_scene_marks(Canvas& canvas, const GstClLookaheadFrameInfo& frame, const History& history);
void draw_legend(Canvas& canvas, const HeatScale& scale);
void draw_chart(Canvas& canvas, const GstClLookaheadFrameInfo& frame, const History& history);

}  // namespace cllookahead
