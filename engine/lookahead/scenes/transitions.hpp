// Joins gradual steps into transitions, and marks them so that they agree with what is finalized.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "engine/lookahead/scenes/classifier.hpp"

namespace cllookahead::scenes {

/// In pictures or in frames.
struct Extent {
  int64_t start;  ///< The first that has changed.
  int64_t end;    ///< The first that has fully changed, or else the newest.
  Transition kind;
};

/// In display order.
using Extents = std::vector<Extent>;

/// The change from one picture to the next.
struct Step {
  int64_t frame;  ///< The first that shows the new picture.
  int size;       ///< The SAD of their signatures' cells.
};

/// `scores` and `steps` have one entry a picture. The extents count places in these.
Extents find_transitions(std::span<const SceneScore> scores, std::span<const Step> steps);

class TransitionMarker {
 public:
  /// Takes each frame's final marks, in order.
  void finalize(const SceneMarks& marks);

  /// The extents count frames. Marks those after the finalized ones. Every transition ends by the
  /// last of them, since the stream may.
  void mark(const Extents& extents, std::span<SceneMarks> marks) const;

 private:
  int64_t first_ = 0;                    ///< The first frame that is not finalized.
  int64_t last_end_ = -1;                ///< The latest finalized end of a transition.
  Transition open_ = Transition::kNone;  ///< The kind of a transition that is partly finalized.
};

}  // namespace cllookahead::scenes
