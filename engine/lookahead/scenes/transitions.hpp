// Joins ramps into transitions, and marks them so that they agree with what is finalized.
#pragma once

#include <cstdint>
#include <deque>
#include <span>

#include "engine/lookahead/scenes/ramps.hpp"

namespace cllookahead::scenes {

class TransitionMarker {
 public:
  /// Takes each frame's final marks, in order.
  void finalize(const SceneMarks& marks);

  /// Marks the frames after the finalized ones. Every transition ends by the last of them, since
  /// the stream may.
  void mark(const std::deque<Ramp>& ramps, std::span<SceneMarks> marks) const;

 private:
  int64_t first_ = 0;                    ///< Not finalized.
  int64_t last_end_ = -1;                ///< The latest finalized end of a transition.
  Transition open_ = Transition::kNone;  ///< Its start is finalized, and its end is not.
};

}  // namespace cllookahead::scenes
