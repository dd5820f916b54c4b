// The control law for an average bitrate: bits go where they remove the most error, as far as that
// average allows.
#pragma once

#include <deque>
#include <span>

#include "gst/ratecontrol/level_curve.hpp"

namespace cllookahead::control {

class AverageRate {
 public:
  /// The highest rate that it chooses, over the average.
  static constexpr double kPeak = 3;

  struct Situation {
    double average = 0;
    RateLimits limits;
    std::span<const Prospect> outlook;  ///< From this slot on; not empty.
    double committed = 0;               ///< Bits above the average in frames that are being coded.
    double hold = 0;                    ///< How long the encoder will keep the rate.
    double frame_seconds = 0;           ///< Of the newest frame.
    double remaining = kEndless;        ///< Of the stream.
  };

  double decide(const Situation& now);
  void book(double bits, double seconds, double average);

 private:
  [[nodiscard]] RateLimits debt_bounds(double ahead, const Situation& now) const;

  /// Bits spent above the average, in seconds of that average, so that it may change.
  double debt_ = 0;
  double elapsed_ = 0;
  std::deque<double> past_debts_;  ///< One a slot, for the last minute.
  LevelCurve usual_;  ///< A decaying sum of the rates that each level would have taken.
  double usual_slots_ = 0;
  double last_decision_ = 0;
};

}  // namespace cllookahead::control
