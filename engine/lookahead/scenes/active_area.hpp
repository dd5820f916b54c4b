// Finds the part of the frame that carries the video: inside bars of any colour, over a blurred
// copy of itself, or beside a still panel. In all three, fine detail changes only in that part.
#pragma once

#include <cstdint>
#include <vector>

#include "engine/lookahead/scenes/sketch.hpp"

namespace cllookahead::scenes {

/// How much fine detail changes along each line between two columns, and between two rows.
struct Activity {
  std::vector<int> columns;
  std::vector<int> rows;
};

Activity activity_between(const Sketch& before, const Sketch& now);

class ActiveArea {
 public:
  /// Takes each frame in turn, and returns the area in which to judge it.
  Area next(const Sketch& sketch, const Activity& activity);

  /// Lines of an activity, from `first` to before `end`.
  struct Span {
    int first = 0;
    int end = 0;
    [[nodiscard]] int length() const { return end - first; }
    bool operator==(const Span&) const = default;
  };

 private:
  Activity peaks_;  ///< Of the recent frames.
  Span columns_;
  Span rows_;
};

}  // namespace cllookahead::scenes
