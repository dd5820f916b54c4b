#include "gst/ratecontrol/level_curve.hpp"

#include <algorithm>

namespace cllookahead::control {

double Prospect::least_rate(double fair) const {
  constexpr double kCoarsestCrf = 38;
  constexpr double kLargestShare = 0.8;
  return std::min(std::max(demand.rate_at(kCoarsestCrf), burst.rate_at(kCoarsestCrf)),
                  kLargestShare * fair);
}

LevelCurve LevelCurve::of(const Demand& demand, double rate_weight, double bonus) {
  constexpr double kUsualBitsPerPixelSecond = 2;
  // Each score is kept as a ratio, not in dB, which makes it a RateCurve.
  const auto ratio = [](double decibels) { return std::pow(10, decibels / 10); };
  double before = kEndless;
  const RateCurve scores = RateCurve::of([&](double crf) {
    const double bits = std::max(demand.bits.at(crf), demand.seconds);
    const double doublings = std::log2(bits / (kUsualBitsPerPixelSecond * demand.pixel_seconds));
    // A blank picture is the same at any CRF, and the way back needs a slope.
    constexpr double kLeastFall = 0.05;
    before = std::min(demand.psnr_at(crf) + rate_weight * doublings, before - kLeastFall);
    return ratio(before);
  });

  // The levels reach from a ruined picture to a flawless one.
  constexpr double kMiddleScore = 40;
  const double step = 2 + rate_weight / 3;
  LevelCurve curve;
  for (int i = 0; i < kLevels; ++i) {
    const double crf = scores.crf_for(ratio(kMiddleScore + bonus + step * (i - kLevels / 2.0)));
    curve.rates[i] = std::max(demand.rate_at(crf), i > 0 ? curve.rates[i - 1] : 1.0);
  }
  return curve;
}

LevelCurve LevelCurve::of(const Prospect& prospect, double fair, double rate_weight, double bonus) {
  LevelCurve curve = of(prospect.demand, rate_weight, bonus);
  const LevelCurve burst = of(prospect.burst, rate_weight, bonus);
  for (int i = 0; i < kLevels; ++i) {
    curve.rates[i] = std::max(curve.rates[i], std::min(burst.rates[i], fair));
  }
  return curve;
}

void LevelCurve::add(const LevelCurve& other, double share) {
  for (int i = 0; i < kLevels; ++i) rates[i] += share * other.rates[i];
}

void LevelCurve::span(RateLimits limits) {
  for (double& rate : rates) rate = std::clamp(rate, limits.least, limits.most);
  rates.front() = limits.least;
  rates.back() = limits.most;
}

double LevelCurve::rate_at(double level) const {
  const int left = std::min(static_cast<int>(level), kLevels - 2);
  return std::lerp(rates[left], rates[left + 1], level - left);
}

double LevelCurve::level_for(double rate) const {
  const auto* above = std::ranges::upper_bound(rates, rate);
  if (above == rates.begin()) return 0;
  if (above == rates.end()) return kLevels - 1;
  return static_cast<double>(above - rates.begin()) - (*above - rate) / (*above - above[-1]);
}

}  // namespace cllookahead::control
