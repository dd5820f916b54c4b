// How frames are grouped on their way through. It changes speed and delay, never a result.
#pragma once

#include <algorithm>
#include <cstdint>

#include "engine/core/luma.hpp"

namespace cllookahead {

/// A frame is added, launched and collected. Each step trails the one before by some frames, so
/// that none waits for another.
struct Pacing {
  int batch = 1;    ///< Frames added from one launch to the next.
  int ahead = 0;    ///< The frames after its own that a frame's launch reads.
  int copying = 0;  ///< From adding to launching, beyond those,
  int running = 0;  ///< and from launching to collecting.
  int kept = 0;     ///< The most that the analysis holds back once they are collected.
  int lead = 0;     ///< Lets the caller run ahead of the worker.

  /// How many later frames must be pushed before a frame's result can be popped.
  [[nodiscard]] int delay() const { return batch - 1 + ahead + copying + running + kept + lead; }
};

/// As many frames as have the pixels of `most` frames of 1080p, but from 2 to `most`.
inline int frames_like_1080p(int most, Size size) {
  const int64_t pixels = std::max<int64_t>(int64_t{size.width} * size.height, 1);
  return static_cast<int>(std::clamp<int64_t>(int64_t{most} * 1920 * 1080 / pixels, 2, most));
}

}  // namespace cllookahead
