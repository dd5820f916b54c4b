// What must be known of a plan before a codec opens.
#pragma once

#include <optional>

#include "gst/lib/meta/plan_view.hpp"

namespace cllookahead::encode {

struct PlanOutline {
  unsigned bframes = 0;
  bool b_pyramid = false;
  unsigned depth = 0;
  double propagation_strength = 0;
  /// A crop or flip drops the block meta, and borders move the picture away from under it.
  bool has_blocks = false;
  /// Set by an encoder that leaves all else to the library's own lookahead.
  bool only_keyframes = false;

  [[nodiscard]] bool has_offsets() const { return depth > 0 && propagation_strength > 0; }
  /// Whether a codec that was opened for this plan can go on with `later`.
  [[nodiscard]] bool covers(const PlanOutline& later) const;
};

std::optional<PlanOutline> outline_of(const std::optional<FramePlan>& plan);

}  // namespace cllookahead::encode
