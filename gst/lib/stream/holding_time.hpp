// The latency of an element that holds frames.
#pragma once

#include <algorithm>
#include <atomic>

#include "gst/lib/common/frame_clock.hpp"

namespace cllookahead {

/// With a fixed frame rate it follows from the caps. With a variable one it starts from a guess,
/// and then follows the timestamps.
class HoldingTime {
 public:
  /// Each returns whether the latency changed.
  bool configure(int delay, const GstVideoInfo& info);
  /// `held` frames lie from `oldest` to `newest`, both included.
  bool observe(const FrameTime& oldest, const FrameTime& newest, int held);

  /// May be called from any thread. It is capped, so that adding other latencies cannot overflow.
  [[nodiscard]] GstClockTime get() const {
    return std::min<GstClockTime>(latency_, G_MAXINT64 / 16);
  }

 private:
  std::atomic<GstClockTime> latency_ = 0;
  int delay_ = 0;
  bool variable_rate_ = false;
  bool measured_ = false;  ///< Whether a full line has been seen.
};

}  // namespace cllookahead
