// What frames cost at any CRF. Every rate controller reads the rate model through these curves.
#pragma once

#include <algorithm>
#include <array>

#include "engine/plan/frame_load.hpp"

namespace cllookahead {

/// Bits or errors against the CRF, for one frame or a sum of them. Between two knots, a value
/// changes by the same factor with each step of the CRF.
struct RateCurve {
  static constexpr int kKnots = 12;
  static constexpr int kCrfStep = 5;  ///< From one knot to the next. The first is at CRF 0.

  /// Asks `value_at(crf)` at each knot.
  static RateCurve of(const auto& value_at) {
    RateCurve curve;
    for (int i = 0; i < kKnots; ++i) curve.knots[i] = value_at(i * kCrfStep);
    return curve;
  }
  /// Of predict_steered_bits(). `size` is that of the coded picture.
  static RateCurve bits_of(const FrameLoad& load, Size size);
  /// Its errors, times `seconds`.
  static RateCurve errors_of(const FrameLoad& load, Size size, double seconds);

  void add(const RateCurve& other, double share = 1) {
    for (int i = 0; i < kKnots; ++i) knots[i] += share * other.knots[i];
  }
  /// Raises each knot to at least `share` of the other's.
  void raise_to(const RateCurve& other, double share = 1) {
    for (int i = 0; i < kKnots; ++i) knots[i] = std::max(knots[i], share * other.knots[i]);
  }
  void scale(double factor) {
    for (double& knot : knots) knot *= factor;
  }

  /// 0 for an empty curve.
  [[nodiscard]] double at(double crf) const;
  /// For a falling curve. The limits also stand for anything beyond them.
  [[nodiscard]] double crf_for(double value, double lowest = 0, double highest = kLargestCrf) const;

  std::array<double, kKnots> knots{};
};

/// guess_bits() at each CRF.
RateCurve guess_curve(const FrameTotals& totals, Size size);

/// A sum over frames of their bits and errors. Rates are in bits a second, and need some `seconds`.
struct Demand {
  /// One frame of ordinary footage, for when nothing is known of it.
  static Demand typical(double pixels, double seconds);

  void add(const Demand& other, double share = 1);

  [[nodiscard]] double rate_at(double crf) const { return bits.at(crf) / seconds; }
  [[nodiscard]] double crf_for_rate(double rate) const { return bits.crf_for(rate * seconds); }
  [[nodiscard]] double psnr_at(double crf) const;
  [[nodiscard]] double crf_for_psnr(double psnr) const;

  RateCurve bits;
  RateCurve error;  ///< The luma's mean squared error, times the seconds.
  double seconds = 0;
  double pixel_seconds = 0;
};

}  // namespace cllookahead
