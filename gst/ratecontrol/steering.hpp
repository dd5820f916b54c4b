// Steers one encoder: keeps count of the frames inside it, has the mode's law choose a rate for
// those that are coded next, and learns by how much the encoder misses the rate that it is set to.
#pragma once

#include <deque>
#include <optional>

#include "engine/plan/keyframe_interval.hpp"
#include "gst/ratecontrol/average_rate.hpp"
#include "gst/ratecontrol/outlook.hpp"
#include "gst/ratecontrol/rate_pool.hpp"

namespace cllookahead::control {

/// Outside a pool, one of `average` and `crf` is set.
struct Goal {
  double average = 0;
  std::optional<double> crf;
  RateLimits limits;
  double weight = 1;
};

struct EncoderTraits {
  /// A new rate restarts it, so it gets one only with a keyframe.
  bool is_stepwise = false;
  /// Of a stepwise encoder: the most frames from one keyframe to the next.
  unsigned longest_gop = 250;
  /// Its threads have begun on up to this many of the frames inside, which a new rate misses.
  size_t frames_begun = 0;
};

/// Sums over coded frames.
struct Tally {
  double time = 0;  ///< Of the first.
  double bits = 0;
  double target_bits = 0;
  Demand demand;
};

class Steering {
 public:
  /// A moment at which the encoder can take a new rate, with what a pool needs to know of it.
  struct Decision {
    ChannelReport report;
    bool can_change = true;  ///< If not, it only keeps a pool informed.
    double hold = 0;         ///< How long the rate will be kept.
  };

  /// A frame, or a part of one, as it counts against the goal.
  struct Coded {
    double time = 0;
    double seconds = 0;
  };

  explicit Steering(const EncoderTraits& traits) : traits_(traits) {}

  /// Before each frame goes into the encoder.
  std::optional<Decision> frame_in(const SeenFrame& frame, const Goal& goal);
  /// After a frame came out, when no more go in.
  std::optional<Decision> while_draining(const Goal& goal);

  /// The rate that a goal outside a pool asks for. `remaining` is counted from the newest frame.
  double target_for(const Decision& decision, const Goal& goal, double remaining = kEndless);
  /// What to set the encoder to, for it to make `target`.
  double aim_at(double target, const Goal& goal);

  /// Frames before `decoding_time` that are still inside were dropped.
  Coded frame_out(double bits, bool is_whole, std::optional<double> decoding_time,
                  const Goal& goal);

  /// What has come out since it was last reset.
  Tally tally;

 private:
  struct Aim {
    double target = 0;   ///< The rate that the encoder should make.
    double setting = 0;  ///< The rate that it is set to for that.
  };

  struct PendingFrame {
    double time;
    Demand demand;
    Aim aim;  ///< When the encoder began on it.
  };

  [[nodiscard]] size_t next_to_begin() const;
  std::optional<Decision> decision_if_due(const SeenFrame& newest, const Goal& goal,
                                          bool is_keyframe);
  void plan_step(Decision& decision, const SeenFrame& newest) const;
  void retire_oldest(const Goal& goal);

  EncoderTraits traits_;
  Outlook outlook_;
  AverageRate average_;
  std::deque<PendingFrame> pending_;
  Coded last_coded_;
  std::optional<std::pair<Slot, Slot>> last_decision_;  ///< Its coding and input slots.
  KeyframeInterval keyframes_{traits_.longest_gop};
  Aim aim_;
  /// Decaying sums of the bits that the encoder was set to make, and of those that it made.
  double asked_bits_ = 0;
  double coded_bits_ = 0;
};

}  // namespace cllookahead::control
