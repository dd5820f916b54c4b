// Divides a stream into shots. Every frame belongs to exactly one, and a gradual transition is
// divided at its middle.
#pragma once

#include <optional>
#include <valarray>
#include <vector>

#include "gst/log/formats.hpp"

namespace cllookahead {

/// Consecutive frames.
struct FrameRange {
  uint64_t frames = 0;
  uint64_t first_frame = 0;
  uint64_t last_frame = 0;
  GstClockTime start = GST_CLOCK_TIME_NONE;
  GstClockTime end = GST_CLOCK_TIME_NONE;
  MediaSpan span;
  std::valarray<double> sums;  ///< Of the values that came with the frames.

  void extend(const FrameRange& later);
};

struct Shot : FrameRange {
  uint64_t number = 0;
  const char* transition = "none";  ///< What led into it.
  uint64_t transition_frames = 0;
  MediaSpan transition_span;
};

class ShotDivider {
 public:
  /// Every frame has the same number of `values`. Returns the shot that this frame closes, if any.
  std::optional<Shot> add(const LogRecord& record, std::valarray<double> values);
  /// A transition that no picture follows, such as a final fade to black, stays with its shot.
  std::optional<Shot> finish();

 private:
  std::optional<Shot> divide_transition();
  std::optional<Shot> close_shot();

  Shot shot_;
  std::vector<FrameRange> transition_;  ///< Its frames so far; they wait until the middle is known.
  const char* transition_kind_ = nullptr;
  std::optional<uint64_t> last_number_;
  uint64_t shots_closed_ = 0;
};

}  // namespace cllookahead
