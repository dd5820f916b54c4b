// How frames are grouped on their way through. Only `ahead` and `window` bear on the results; the
// rest changes speed and delay.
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
  int window = 0;   ///< The most that the analysis must hold back once they are collected,
  int kept = 0;     ///< and what it holds beyond those.
  int lead = 0;     ///< Lets the caller run ahead of the worker.

  bool operator==(const Pacing&) const = default;

  /// How many later frames must be pushed before a frame's result can be popped.
  [[nodiscard]] int delay() const { return needed() + batch - 1 + copying + running + kept + lead; }
  /// The part of the delay that the results depend on.
  [[nodiscard]] int needed() const { return ahead + window; }

  /// Frame by frame, with a delay of `needed()` or `most`, whichever is less.
  [[nodiscard]] Pacing unbatched(int most) const {
    const int frames = std::min(needed(), most);
    return {.ahead = std::min(ahead, frames), .window = std::max(frames - ahead, 0)};
  }
};

/// As many frames as have the pixels of `most` frames of 1080p, but from 2 to `most`.
inline int frames_like_1080p(int most, Size size) {
  const int64_t pixels = std::max<int64_t>(int64_t{size.width} * size.height, 1);
  return static_cast<int>(std::clamp<int64_t>(int64_t{most} * 1920 * 1080 / pixels, 2, most));
}

}  // namespace cllookahead
