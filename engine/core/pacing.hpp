// How frames are grouped on their way through. Only `ahead` and `window` bear on the results; the
// rest changes speed and delay.
#pragma once

#include <algorithm>
#include <cstdint>

#include "engine/core/luma.hpp"

namespace cllookahead {

/// A frame is added, launched and collected. Each step trails the one before, so that none waits
/// for another. All members count frames.
struct Pacing {
  int batch = 1;      ///< Frames added from one launch to the next.
  int ahead = 0;      ///< Future frames that a frame's analysis reads.
  int copying = 0;    ///< Extra lag from adding to launching, which hides the upload.
  int running = 0;    ///< Lag from launching to collecting, which hides the kernels.
  int previewed = 0;  ///< Lag from collecting to deciding, which hides the scene detector.
  int window = 0;     ///< Collected frames that wait for a decision, at most.
  int kept = 0;       ///< Decided frames that are not yet published.
  int lead = 0;       ///< How far the caller may run ahead of the worker.

  bool operator==(const Pacing&) const = default;

  /// How many later frames must be pushed before a frame's result can be popped.
  [[nodiscard]] int delay() const {
    return needed() + batch - 1 + copying + running + previewed + kept + lead;
  }
  /// The part of the delay that the results depend on.
  [[nodiscard]] int needed() const { return ahead + window; }

  /// Frame by frame, with a delay of `needed()` or `most`, whichever is less.
  [[nodiscard]] Pacing unbatched(int most) const {
    const int frames = std::min(needed(), most);
    return {.ahead = std::min(ahead, frames), .window = std::max(frames - ahead, 0)};
  }
};

/// The number of frames with as many pixels as `most` frames of 1080p, clamped to 2 to `most`.
inline int frames_like_1080p(int most, Size size) {
  const int64_t pixels = std::max<int64_t>(int64_t{size.width} * size.height, 1);
  return static_cast<int>(std::clamp<int64_t>(int64_t{most} * 1920 * 1080 / pixels, 2, most));
}

}  // namespace cllookahead
