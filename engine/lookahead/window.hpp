// The frames between the last finalized one and the newest, and what is planned for them so far.
#pragma once

#include <cstdint>
#include <vector>

#include "engine/lookahead/back_end.hpp"

namespace cllookahead {

/// What the stream says about a frame, apart from its pixels.
struct FrameFacts {
  int64_t duration_ns = 0;     ///< 0 if unknown.
  bool keyframe = false;       ///< Forced, or on the segment grid.
  int frames_to_keyframe = 0;  ///< How far ahead the next such frame is expected; 0 if none is.
};

struct PlannedFrame {
  FrameFacts facts;
  SceneMarks scene;
  FrameType type = FrameType::kP;
  CostKey key;
  int settled_length = 0;  ///< Of the mini-GOP that starts here, once later passes are to keep it.

  [[nodiscard]] bool is_intra() const { return type == FrameType::kIdr || type == FrameType::kI; }
  [[nodiscard]] bool is_b() const { return type == FrameType::kB || type == FrameType::kBRef; }
};

using Window = std::vector<PlannedFrame>;

}  // namespace cllookahead
