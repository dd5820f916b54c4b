// Sums the frames seen and those foreseen into a prospect for each coming slot.
#pragma once

#include <deque>
#include <functional>
#include <vector>

#include "gst/ratecontrol/level_curve.hpp"

namespace cllookahead::control {

/// A frame on its way into the encoder.
struct SeenFrame {
  double time = 0;  ///< In seconds. It never falls.
  Demand demand;    ///< Its seconds include any gap before it.
  FrameType type = FrameType::kP;
  std::span<const FrameType> coming_types;
  /// Foresees those frames, which takes too long to do for each one. Empty without a plan.
  std::function<std::vector<Demand>()> coming;
  RateCurve as_keyframe;  ///< Its bits as one. Empty without a plan.
  /// The recent time between frames over their duration: 2 if every second frame is missing.
  double spacing = 1;
  /// The encoder has just opened, at a rate that was not meant for this frame.
  bool follows_opening = false;
};

class Outlook {
 public:
  /// The encoder's buffer, and the time that it takes to fill at a higher rate.
  Outlook(double buffer_seconds, double fill_seconds)
      : buffer_seconds_(buffer_seconds), fill_seconds_(fill_seconds) {}

  void add(double time, const Demand& frame);

  /// One prospect a slot, from `first` for as far as is known, and for a second at least. `coming`
  /// follows the last frame added. The nearest slots also pay off `arrears`, which are bits. Later
  /// calls must not start earlier.
  std::vector<Prospect> from(Slot first, std::span<const Demand> coming, const RateCurve& arrears);

 private:
  struct Frames {
    void add(const Frames& other);

    Demand sum;
    Demand largest;
  };

  [[nodiscard]] Demand burst_of(Demand frame) const;

  double buffer_seconds_;
  double fill_seconds_;
  std::deque<std::pair<Slot, Frames>> seen_;
  double newest_time_ = 0;
  Demand newest_;
};

}  // namespace cllookahead::control
