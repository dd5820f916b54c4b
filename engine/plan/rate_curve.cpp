#include "engine/plan/rate_curve.hpp"

#include <algorithm>
#include <cmath>

#include "engine/plan/rate_model.hpp"

namespace cllookahead {

RateCurve RateCurve::bits_of(const FrameLoad& load, Size size) {
  return of([&](double crf) { return predict_steered_bits(load, size, crf); });
}

RateCurve RateCurve::errors_of(const FrameLoad& load, Size size, double seconds) {
  return of([&](double crf) { return seconds * predict_error(load, size, crf).coded; });
}

double RateCurve::at(double crf) const {
  const double position = crf / kCrfStep;
  const auto knot = static_cast<size_t>(std::clamp(position, 0.0, kKnots - 2.0));
  if (knots[knot] <= 0) return 0;
  return knots[knot] * std::pow(knots[knot + 1] / knots[knot], position - knot);
}

double RateCurve::crf_for(double value, double lowest, double highest) const {
  // Beyond the knots, the curve goes on as between the nearest two.
  const auto* below =
      std::find_if(knots.begin() + 1, knots.end() - 1, [&](double knot) { return knot <= value; });
  if (value <= 0 || below[0] <= 0 || below[-1] <= below[0]) {
    return value < below[0] ? highest : lowest;
  }
  const double steps_back = std::log(value / below[0]) / std::log(below[-1] / below[0]);
  return std::clamp(kCrfStep * (below - knots.begin() - steps_back), lowest, highest);
}

RateCurve guess_curve(const FrameTotals& totals, Size size) {
  const double finest = guess_bits(totals, size, 0);
  const double factor = guess_bits(totals, size, RateCurve::kCrfStep) / finest;
  double bits = finest / factor;
  return RateCurve::of([&](double) { return bits *= factor; });
}

Demand Demand::typical(double pixels, double seconds) {
  constexpr double kUsualCrf = 28;
  const double bits =
      16'000 * std::pow(pixels / (640 * 360), kBitsByPixels) * std::sqrt(25 * seconds);
  return {
      RateCurve::of([&](double crf) { return bits * std::exp2((kUsualCrf - crf) / 5.5); }),
      RateCurve::of([&](double crf) { return seconds * 14 * std::exp2((crf - kUsualCrf) / 5); }),
      seconds, seconds * pixels};
}

void Demand::add(const Demand& other, double share) {
  bits.add(other.bits, share);
  error.add(other.error, share);
  seconds += share * other.seconds;
  pixel_seconds += share * other.pixel_seconds;
}

double Demand::psnr_at(double crf) const {
  return psnr_of(std::max(error.at(crf) / seconds, 0.01));
}

double Demand::crf_for_psnr(double psnr) const {
  return RateCurve::of([&](double crf) { return psnr_at(crf); }).crf_for(psnr);
}

}  // namespace cllookahead
