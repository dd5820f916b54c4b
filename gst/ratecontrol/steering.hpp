// Steers one encoder: keeps count of the frames inside it, and has the mode's law choose a rate for
// those that are coded next.
#pragma once

#include <deque>
#include <optional>

#include "engine/plan/keyframe_interval.hpp"
#include "gst/ratecontrol/arrears.hpp"
#include "gst/ratecontrol/average_rate.hpp"
#include "gst/ratecontrol/outlook.hpp"
#include "gst/ratecontrol/rate_pool.hpp"
#include "gst/ratecontrol/yield.hpp"

namespace cllookahead::control {

/// Outside a pool, one of `average` and `crf` is set.
struct Goal {
  double average = 0;
  std::optional<double> crf;
  RateLimits limits;
  double weight = 1;
  double equal_share = 0;   ///< Of a pool.
  bool by_quality = false;  ///< The encoder keeps the `crf` by itself.
};

struct EncoderTraits {
  /// A new rate restarts it, so it gets one only with a keyframe.
  bool is_stepwise = false;
  /// The most frames from one keyframe to the next.
  unsigned longest_gop = 250;
  /// Its threads have begun on up to this many of the frames inside, which a new rate misses.
  size_t frames_begun = 0;
  double buffer_seconds = 0.6;
  double fill_seconds = 0.6;  ///< Until the buffer is full again after a rise in the rate.
  double least_first_rate = 0;
  /// It gives each frame the bits of its duration, and none for a gap.
  bool ignores_gaps = false;
};

/// What an encoder is set to.
struct Order {
  bool by_quality = false;
  double rate = 0;  ///< Beside a quality, a ceiling; it may be endless.
  double crf = 0;   ///< Beside a rate, the quality that it is expected to give.
  /// The real seconds that pass in one of the encoder's. The rate is per second of its own.
  double stretch = 1;
  bool is_draining = false;  ///< The encoder is sending its last frames, and must not be reopened.
  bool keeps_level = true;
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

  explicit Steering(const EncoderTraits& traits);

  /// Before each frame goes into the encoder.
  std::optional<Decision> frame_in(const SeenFrame& frame, const Goal& goal);
  /// After a frame came out, when no more go in.
  std::optional<Decision> while_draining(const Goal& goal);

  /// The rate that a goal outside a pool asks for. `remaining` is counted from the newest frame.
  double target_for(const Decision& decision, const Goal& goal, double remaining = kEndless);
  /// What to set the encoder to, for it to make `target`. `next` is the decision's first demand.
  Order aim_at(double target, const Demand& next, const Goal& goal);

  /// Frames before `decoding_time` that are still inside were dropped.
  Coded frame_out(double bits, bool is_whole, std::optional<double> decoding_time,
                  const Goal& goal);

  [[nodiscard]] std::optional<Yield::Lapse> lapse() const { return yield_.lapse(); }

  /// What has come out since it was last reset.
  Tally tally;

 private:
  struct Aim {
    double target = 0;  ///< The rate that the encoder should make.
    Yield::Request request;
    double predicted = 0;  ///< By quality: the rate that the model gives for the CRF.
  };

  struct PendingFrame {
    double time;
    Demand demand;
    RateCurve as_keyframe;
    Aim aim;  ///< When the encoder began on it.
  };

  [[nodiscard]] size_t next_to_begin() const;
  [[nodiscard]] std::vector<Demand> foresee(const SeenFrame& newest) const;
  std::optional<Decision> decision_if_due(const SeenFrame& newest, const Goal& goal,
                                          bool is_keyframe);
  void plan_step(Decision& decision, const SeenFrame& newest) const;
  void retire_oldest(const Goal& goal);

  EncoderTraits traits_;
  Outlook outlook_;
  AverageRate average_;
  Arrears arrears_;
  Yield yield_;
  Yield model_yield_;  ///< By quality: the coded bits over the predicted ones.
  std::deque<PendingFrame> pending_;
  Coded last_coded_;
  double frame_bits_ = 0;  ///< What has come out of the oldest pending frame.
  std::optional<std::pair<Slot, Slot>> last_decision_;  ///< Its coding and input slots.
  KeyframeInterval keyframes_{traits_.longest_gop};
  double spacing_ = 1;  ///< Of the newest frame.
  double aimed_spacing_ = 1;
  Aim aim_;
};

}  // namespace cllookahead::control
