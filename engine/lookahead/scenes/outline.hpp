// What is kept of a sketch for as long as its frame may be part of a transition.
#pragma once

#include "engine/lookahead/scenes/sketch.hpp"

namespace cllookahead::scenes {

struct Outline {
  explicit Outline(const Sketch& sketch) : cells(sketch.cells), relief(sketch.relief) {}

  /// Whether the two differ by no more than their light. What stays still is left out.
  [[nodiscard]] bool is_relit(const Outline& other) const {
    int error = 0;
    int whole = 0;
    for (int i = 0; i < kCells; ++i) {
      const int changed = gap(cells[i], other.cells[i]) >= kVisibleChange;
      error += changed * gap(relief[i], other.relief[i]);
      whole += changed * (gap(relief[i], kZero) + gap(other.relief[i], kZero));
    }
    return 4 * error < whole || (whole == 0 && distance(cells, other.cells) < kCells);
  }

  Plane cells;
  Plane relief;
};

}  // namespace cllookahead::scenes
