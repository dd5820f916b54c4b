// Keeps an encoder at a bitrate with as steady a quantizer as the buffer allows.
#pragma once

#include <deque>
#include <span>

#include "engine/plan/size_predictor.hpp"

namespace cllookahead {

/// Gives each frame a level: the CRF at which its offsets are to be coded. The library's own VBV
/// stays on as a guard, since it alone can act within a frame and knows each size at once.
class RateControl {
 public:
  struct Start {
    double fill = 0;             ///< The share of the VBV buffer.
    double header_bits = 0;      ///< That come with the first frame.
    bool is_guard_weak = false;  ///< The library cannot stop a frame that is far too large.
  };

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

  /// `size` is that of the coded picture.
  RateControl(const Encoding& encoding, Size size, Start start)
      : size_(size), start_(start), predictor_(encoding, size) {}

  /// Goes on from the pictures that `earlier` has seen, with a new buffer.
  void resume(const RateControl& earlier) { predictor_.resume(earlier.predictor_); }

  /// Takes the next run of B-frames and the frame that ends it, in display order. Returns their
  /// levels. If the rates are only a ceiling, `crf` is the level to keep below it.
  std::vector<double> next(std::span<const Frame> run, Rates rates, double crf);

  /// For each frame, in coding order.
  void learn(const Coded& coded);

  /// A level for ordinary footage.
  static double usual_level(Size size, const Rates& rates, double seconds);

 private:
  using Step = SizePredictor::Step;

  /// A frame that has its level, and is inside the codec.
  struct Pending : SizePredictor::Frame {
    double seconds;
    double level = 0;
    double refinement = 0;  ///< The bits, of its own, that make the reference picture finer.

    /// The level of the reference picture after this frame, if it is coded at `own`.
    [[nodiscard]] double leaves(double reference, double own) const;
  };

  /// What the next run starts from.
  struct State {
    Balance balance;
    double reference = 0;  ///< The level of the reference picture.
  };

  /// Levels, of which `needed` is the lowest that keeps the buffer from running low. Above `free`,
  /// a full buffer loses bits.
  struct Bounds {
    double needed;
    double free;
  };

  void take_rates(const Rates& rates);
  [[nodiscard]] State after_pending() const;
  Pending measure(const Frame& frame);

  [[nodiscard]] double even_level(std::span<const Step> steps, const Balance& balance,
                                  double horizon) const;
  /// `steps` are all that is left of a stream of `seconds`.
  [[nodiscard]] double final_level(std::vector<Step> steps, const Balance& balance, double level,
                                   double seconds) const;
  [[nodiscard]] Bounds bounds(std::span<const Step> steps, const Balance& balance) const;
  /// From the last level toward `wanted`, for a run of `seconds`.
  [[nodiscard]] double steady_level(double wanted, double seconds) const;

  [[nodiscard]] double largest_bits(const Balance& balance, const Pending& anchor) const;
  /// The highest level for a frame that starts a shot.
  [[nodiscard]] double hopeful_level(const Step& step, const Balance& balance,
                                     const Pending& anchor) const;
  /// For a run of `seconds` to make the reference picture finer.
  [[nodiscard]] double spare_bits(std::span<const Step> steps, const State& state,
                                  double seconds) const;
  /// Adds the bits for a fall in level, which goes no farther than `spare_bits` pay for.
  void refine(Pending& anchor, const FramePlan& plan, double reference, double spare_bits) const;

  Size size_;
  Start start_;  ///< Its header bits are 0 once the first frame has been coded.
  SizePredictor predictor_;
  Budget budget_;
  State coded_;  ///< After the frames that have been coded.
  std::deque<Pending> pending_;
  std::optional<double> level_;  ///< The last one, before the buffer had its say.
  double settling_ = 0;  ///< The share by which it may still move faster, as it was a guess.
};

}  // namespace cllookahead
