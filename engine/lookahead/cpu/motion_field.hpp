// The vectors that one pass of a search hands to the next.
#pragma once

#include <algorithm>
#include <memory>

#include "engine/core/rounding.hpp"
#include "engine/lookahead/cpu/lanes.hpp"
#include "kernels/records.h"

namespace cllookahead::cpu {

/// Each row has room for whole runs, and for a neighbour at either end. So no reader needs a case
/// for the edges.
class MotionField {
 public:
  MotionField() = default;
  MotionField(int columns, int rows)
      : columns_(columns),
        rows_(rows),
        stride_(round_up(columns, kRunBlocks) + 2),
        motions_(std::make_unique<model::Motion[]>(static_cast<size_t>(stride_) * rows)) {}

  [[nodiscard]] model::Motion* row(int y) { return &motions_[y * stride_ + 1]; }
  /// The first and last rows repeat outward.
  [[nodiscard]] const model::Motion* row(int y) const {
    return &motions_[std::clamp(y, 0, rows_ - 1) * stride_ + 1];
  }

  /// Must follow the writing of a row.
  void repeat_ends(int y) {
    model::Motion* motions = row(y);
    motions[-1] = motions[0];
    motions[columns_] = motions[columns_ - 1];
  }

 private:
  int columns_ = 0;
  int rows_ = 0;
  int stride_ = 0;
  std::unique_ptr<model::Motion[]> motions_;
};

}  // namespace cllookahead::cpu
