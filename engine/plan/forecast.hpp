// Predicts the frames in a plan's coming lists, of which only the type and the cost are known.
#pragma once

#include <array>
#include <vector>

#include "engine/plan/rate_curve.hpp"

namespace cllookahead {

/// A fitted formula gives a frame's bits from its totals. The frames that have passed show by what
/// factor the rate model, which sees their blocks, differs from that formula.
class Forecast {
 public:
  struct Measured {
    FrameLoad load;
    RateCurve bits;
  };

  explicit Forecast(const Encoding& encoding)
      : meter_(encoding), has_b_frames_(encoding.has_b_frames) {}

  /// Measures the next frame as LoadMeter::next() does, and learns from it. `size` is that of the
  /// coded picture.
  std::optional<Measured> add(const std::optional<FramePlan>& plan, Size size, uint64_t duration,
                              std::optional<FrameType> type = std::nullopt);

  /// The bits of `newest`, which add() has measured, if it were a keyframe.
  [[nodiscard]] RateCurve as_keyframe(const FramePlan& newest, double seconds) const;
  /// For all frames after it. Each is `seconds` long.
  [[nodiscard]] std::vector<RateCurve> bits(const FramePlan& newest, double seconds) const;
  /// The same with the errors.
  [[nodiscard]] std::vector<Demand> demands(const FramePlan& newest, double seconds) const;

 private:
  /// Fading sums of bits.
  struct Tally {
    RateCurve formula;
    RateCurve model;
    double frames = 0;
    void correct(RateCurve& bits) const;
  };

  [[nodiscard]] FrameType coded_type(FrameType planned) const;
  [[nodiscard]] RateCurve formula_bits(FrameType type, uint64_t cost, uint64_t intra_cost,
                                       double seconds) const;

  LoadMeter meter_;
  bool has_b_frames_;
  Size size_;
  FrameLoad newest_;
  std::array<Tally, kFrameKinds> tallies_;
};

}  // namespace cllookahead
