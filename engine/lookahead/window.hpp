// The frames between the last finalized one and the newest, and what is planned for them so far.
#pragma once

#include <cstdint>
#include <vector>

#include "engine/lookahead/back_end.hpp"
#include "engine/plan/frame_costs.hpp"

namespace cllookahead {

struct PlannedFrame {
  InputFrame input;
  SceneMarks scene;
  FrameType type = FrameType::kP;
  CostKey key;
  int settled_length = 0;  ///< The length of a settled mini-GOP that starts here; else 0.
  FrameCosts costs;
  bool follows_intra_like = false;  ///< The frame before is poorly predicted.

  [[nodiscard]] bool is_intra() const { return type == FrameType::kIdr || type == FrameType::kI; }
  [[nodiscard]] bool is_b() const { return type == FrameType::kB || type == FrameType::kBRef; }
};

using Window = std::vector<PlannedFrame>;

}  // namespace cllookahead
