// Keeps an encoder at a bitrate with as steady a quantizer as the buffer allows.
#pragma once

#include <deque>
#include <span>

#include "engine/plan/forecast.hpp"
#include "engine/plan/rate_model.hpp"
#include "engine/plan/rates.hpp"

namespace cllookahead {

/// Gives each frame a level: the CRF at which its offsets are to be coded. The rate model predicts
/// the frames in the window, and the recent ones stand in for those beyond. The library's own VBV
/// stays on as a guard, since it alone can act within a frame and knows each size at once.
class RateControl {
 public:
  struct Frame {
    const std::optional<FramePlan>& plan;
    FrameType type;
    uint64_t duration;
  };

  /// What a codec has made of a frame.
  struct Coded {
    double bits;
    double slice_bits;  ///< Without the parameter sets, messages and filler.
    double guard_qp;    ///< What the library has added to the level to keep its buffer.
  };

  /// `size` is that of the coded picture. `fill` is the share of the VBV buffer to start with.
  RateControl(const Encoding& encoding, Size size, double fill)
      : size_(size),
        first_fill_(fill),
        typical_(
            Demand::typical(1.0 * size.width * size.height, seconds_of(kNeutralDuration)).bits),
        forecast_(encoding) {}

  /// Goes on from the pictures that `earlier` has seen, with a new buffer.
  void resume(const RateControl& earlier);

  /// Takes the next run of B-frames and the frame that ends it, in display order. Returns their
  /// levels. If the rates are only a ceiling, `crf` is the level to keep below it.
  std::vector<double> next(std::span<const Frame> run, Rates rates, double crf);

  /// For each frame, in coding order.
  void learn(const Coded& coded);

  /// A level for ordinary footage.
  static double usual_level(Size size, const Rates& rates, double seconds);

 private:
  /// With the offsets, these reach the finest and the coarsest quantizers in every block.
  static constexpr double kLowestLevel = -6;
  static constexpr double kHighestLevel = 72;

  /// One or more frames, which are coded together.
  struct Step {
    RateCurve bits;
    double frames;
    double seconds;  ///< In which bits are earned.
    bool is_intra = false;
    bool is_due = false;  ///< A keyframe for the interval's sake.
  };

  /// A frame that has its level, and is inside the codec.
  struct Pending {
    FrameType type;
    RateCurve bits;  ///< Uncorrected.
    double level;
    double seconds;
    double renewed = 0;  ///< The share of the reference picture that it codes anew.

    /// The level of that picture after this frame, if it is coded at `own`.
    [[nodiscard]] double leaves(double reference, double own) const;
  };

  /// In bits.
  struct Balance {
    double fill = 0;    ///< Of the VBV buffer.
    double credit = 0;  ///< Earned at the average rate, and not spent.
    double doubt = 0;   ///< By which frames that are not yet coded may lower the fill.
  };

  /// The mean of the frames that are not intra, in which the older ones fade.
  struct Usual {
    RateCurve bits;
    double weight = 0;
    void add(const RateCurve& frame, double kept);
  };

  /// Levels, of which `needed` is the lowest that keeps the buffer from running low. Above `free`,
  /// a full buffer loses bits.
  struct Bounds {
    double needed;
    double free;
  };

  static double level_for(const RateCurve& bits, double wanted) {
    return bits.crf_for(wanted, kLowestLevel, kHighestLevel);
  }
  void take_rates(const Rates& rates);
  [[nodiscard]] const ControlTuning& tuning() const;
  [[nodiscard]] double neutral_bits() const;
  [[nodiscard]] double kept_of_usual() const;
  [[nodiscard]] bool sees_end(const FramePlan& plan) const;
  [[nodiscard]] double final_level(std::vector<Step> steps, Balance balance, double level) const;
  [[nodiscard]] double horizon_frames() const;
  Pending measure(const Frame& frame);
  void note_usual(RateCurve bits, const FramePlan& plan, FrameType type);
  [[nodiscard]] double largest_bits(Balance balance, const Pending& anchor) const;
  /// For a run of `seconds` to refine a picture that has the level `reference`.
  [[nodiscard]] double spare_bits(std::span<const Step> steps, Balance balance, double reference,
                                  double seconds) const;
  /// Adds the bits for a fall in level, which goes no farther than `spare_bits` pay for.
  void refine(Pending& anchor, const FramePlan& plan, double reference, double spare_bits) const;
  [[nodiscard]] RateCurve corrected(RateCurve bits, FrameType type) const;
  [[nodiscard]] RateCurve keyframe_like(const FramePlan& plan) const;
  void add_coming(std::vector<Step>& steps, const std::optional<FramePlan>& plan) const;
  void pay(Balance& balance, double bits, double seconds) const;
  [[nodiscard]] double surplus(Balance balance, double target) const;
  [[nodiscard]] double even_level(std::span<const Step> steps, Balance balance,
                                  double horizon) const;
  [[nodiscard]] Bounds bounds(std::span<const Step> steps, Balance balance) const;
  double steady_level(double wanted, double seconds);

  Size size_;
  double first_fill_;
  RateCurve typical_;  ///< A frame of ordinary footage.
  Forecast forecast_;
  std::vector<RateCurve> foreseen_;  ///< The frames after the last one, as the forecast had them.
  RateCorrection foresight_;         ///< From the forecast to the model.
  RateCorrection correction_;        ///< From the model to the codec.
  /// What frames take beyond any factor on the model, as for noise in the chroma, in `typical_`s.
  double unexplained_ = 0;
  Rates rates_;
  PlanLimits limits_;
  double seconds_ = 0;  ///< The usual duration of a frame.
  Balance balance_;     ///< After the frames that have been coded.
  std::deque<Pending> pending_;
  double elapsed_ = 0;  ///< Seconds at these rates.
  Usual usual_;
  double residual_ = 0;  ///< The share of their intra cost that prediction leaves of those frames.
  double usual_share_ = 0.1;  ///< Of an intra frame's bits.
  RateCurve intra_bits_;      ///< Of the last intra frame, for each unit of its intra cost.
  unsigned since_keyframe_ = 0;
  std::optional<double> level_;  ///< The last one, before the buffer had its say.
  double settling_ = 0;  ///< The share by which it may still move faster, as it was a guess.
  double reference_level_ =
      0;  ///< Of the reference picture, after the frames that have been coded.
};

}  // namespace cllookahead
