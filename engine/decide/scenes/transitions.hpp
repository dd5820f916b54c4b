// Joins ramps into transitions, and marks them so that they agree with what is settled.
#pragma once

#include <cstdint>
#include <deque>
#include <span>

#include "engine/decide/scenes/ramps.hpp"

namespace cllookahead::scenes {

class TransitionMarker {
 public:
  /// Takes each frame's final marks, in order.
  void settle(const SceneMarks& marks);

  /// Marks the frames after the settled ones. Every transition ends by the last of them, since the
  /// stream may.
  void mark(const std::deque<Ramp>& ramps, std::span<SceneMarks> marks) const;

 private:
  int64_t first_ = 0;                    ///< Not settled.
  int64_t last_end_ = -1;                ///< The latest settled end of a transition.
  Transition open_ = Transition::kNone;  ///< Its start is settled, and its end is not.
};

}  // namespace cllookahead::scenes
