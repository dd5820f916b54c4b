// What a codec's frames will cost, as RateControl needs to know it.
#pragma once

#include <vector>

#include "engine/plan/budget.hpp"
#include "engine/plan/forecast.hpp"
#include "engine/plan/rate_model.hpp"

namespace cllookahead {

/// The rate model predicts the frames that are being coded, and the forecast those in the window.
/// Recent frames stand in for those beyond. The coded sizes correct all three.
class SizePredictor {
 public:
  /// The share of its intra cost from which a frame counts as a new picture.
  static constexpr double kMostlyNew = 0.5;

  struct Frame {
    FrameType type;
    RateCurve bits;  ///< Uncorrected.
    double renewed;  ///< The share of the reference picture that it codes anew.
    /// The frames before it say nothing of those that follow.
    bool starts_anew = false;
  };

  /// One or more frames, which are coded together.
  struct Step {
    RateCurve bits;
    double frames;
    double seconds;  ///< In which bits are earned.
    bool is_intra = false;
    bool is_due = false;  ///< A keyframe for the interval's sake.
  };

  /// `size` is that of the coded picture.
  SizePredictor(const Encoding& encoding, Size size);

  /// Goes on from the pictures that `earlier` has seen.
  void resume(const SizePredictor& earlier);

  /// For each frame, in display order. `level` is about the one that it will get.
  Frame measure(const std::optional<FramePlan>& plan, FrameType type, uint64_t duration,
                const Budget& budget, double level);

  /// For each frame, in coding order, with the `level` that it was really coded at.
  void learn(const Frame& frame, double level, double slice_bits, const Budget& budget);

  [[nodiscard]] RateCurve corrected(RateCurve bits, FrameType type) const;
  [[nodiscard]] double factor(FrameType type) const { return correction_.factor(type); }

  /// Adds the frames after the last measured one, in coding order. They reach as far as the plan's
  /// window, and to at least `least_frames`. The frames of the window are one step each.
  void add_coming(std::vector<Step>& steps, const std::optional<FramePlan>& plan,
                  const Budget& budget, double least_frames) const;

  /// What an I-frame would need for a picture of this intra cost, uncorrected.
  [[nodiscard]] RateCurve intra_bits(double intra_cost) const;

  /// Whether the frames of this shot, or at its start those of the last, are nearly empty.
  [[nodiscard]] bool is_still() const;

 private:
  /// The mean of the frames that are not intra, in which the older ones fade.
  struct Usual {
    RateCurve bits;
    double weight = 0;
    void add(const RateCurve& frame, double kept);
  };

  /// Returns whether the mean starts anew.
  bool note_usual(RateCurve bits, const FramePlan& plan, FrameType type, const Budget& budget,
                  double level);

  Size size_;
  RateCurve typical_;  ///< A frame of ordinary footage.
  Forecast forecast_;
  RateCorrection correction_;  ///< From the model to the codec.
  /// What frames take beyond any factor on the model, as for noise in the chroma, in `typical_`s.
  double unexplained_ = 0;
  Usual usual_;
  double residual_ = 0;  ///< The share of their intra cost that prediction leaves of those frames.
  double usual_share_ = 0.1;  ///< Of an intra frame's bits.
  RateCurve intra_bits_;      ///< Of the last intra frame, for each unit of its intra cost.
  unsigned since_keyframe_ = 0;
};

}  // namespace cllookahead
