// Builds a frame's pyramid from its luma.
#pragma once

#include "engine/lookahead/cpu/routines.hpp"
#include "engine/lookahead/geometry.hpp"

namespace cllookahead::cpu {

struct Pyramid {
  /// Fills level 0 and the AQ statistics, for block rows `first` up to `end`.
  void halve(const LumaView& luma, int aq_strength, int first, int end) const;
  /// Once all rows are halved, fills the padding and the other levels.
  [[nodiscard]] model::Moments complete() const;

  const Routines& routines;
  const Geometry& geometry;
  uint8_t* frame;
  StatsArrays stats;
  LumaSums* row_sums;  ///< One a row of blocks.
};

}  // namespace cllookahead::cpu
