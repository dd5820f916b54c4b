// The rule for the longest distance between keyframes.
#pragma once

#include <cstdint>

namespace cllookahead {

struct KeyframeInterval {
  int64_t key_int_max = 0;  ///< 0 is no limit.
  int64_t gop_length = 0;   ///< The frames since the last keyframe, with it. 0 before the first.

  /// Whether the next frame must be a keyframe.
  [[nodiscard]] bool is_due() const {
    return gop_length == 0 || (key_int_max != 0 && gop_length >= key_int_max);
  }

  /// Counts the next frame, and returns whether it is a keyframe: because it is `wanted`, or due.
  bool advance(bool wanted) {
    const bool is_keyframe = wanted || is_due();
    gop_length = is_keyframe ? 1 : gop_length + 1;
    return is_keyframe;
  }
};

}  // namespace cllookahead
