#include "gst/ratecontrol/demand.hpp"

#include <algorithm>

#include "engine/plan/rate_model.hpp"

namespace cllookahead::control {
namespace {

constexpr double kCrfsAnAnchor = kAnchorCrfs[1] - kAnchorCrfs[0];
constexpr size_t kLastSegment = kAnchorCrfs.size() - 2;
constexpr double kUsualRateAPixel = 2;
constexpr double kUsualCrf = 28;

double value_at(const Anchors& values, double crf) {
  const double place = (crf - kAnchorCrfs[0]) / kCrfsAnAnchor;
  const auto left = static_cast<size_t>(std::clamp<double>(place, 0, kLastSegment));
  return values[left] + (values[left + 1] - values[left]) * (place - left);
}

double crf_of_value(const Anchors& falling, double value) {
  size_t left = 0;
  while (left < kLastSegment && falling[left + 1] > value) ++left;
  return kAnchorCrfs[left] +
         kCrfsAnAnchor * (falling[left] - value) / (falling[left] - falling[left + 1]);
}

}  // namespace

Demand Demand::typical(double pixels, double seconds) {
  // Larger pictures take fewer bits a pixel.
  const double bits = 16'000 * std::pow(pixels / (640 * 360), 0.8) * std::sqrt(25 * seconds);
  Demand demand{.seconds = seconds, .pixel_seconds = pixels * seconds};
  for (size_t i = 0; i < kAnchorCrfs.size(); ++i) {
    const double coarser = kAnchorCrfs[i] - kUsualCrf;
    demand.bits[i] = bits * std::exp2(-coarser / 5.5);
    demand.error[i] = seconds * 14 * std::exp2(coarser / 5);
  }
  return demand;
}

void Demand::add(const Demand& other, double share) {
  for (size_t i = 0; i < bits.size(); ++i) {
    bits[i] += share * other.bits[i];
    error[i] += share * other.error[i];
  }
  seconds += share * other.seconds;
  pixel_seconds += share * other.pixel_seconds;
}

DemandShape::DemandShape(const Demand& demand)
    : usual_log_rate_(std::log2(kUsualRateAPixel * demand.pixel_seconds / demand.seconds)) {
  // A blank picture is the same at any CRF, and the way back needs a slope.
  constexpr double kLeastFall = 0.05;
  for (size_t i = 0; i < kAnchorCrfs.size(); ++i) {
    log_rate_[i] = std::log2(std::max(demand.bits[i] / demand.seconds, 1.0));
    psnr_[i] = psnr_of(std::max(demand.error[i] / demand.seconds, 0.01));
    if (i == 0) continue;
    log_rate_[i] = std::min(log_rate_[i], log_rate_[i - 1] - kLeastFall);
    psnr_[i] = std::min(psnr_[i], psnr_[i - 1] - kLeastFall);
  }
}

double DemandShape::rate_at(double crf) const { return std::exp2(value_at(log_rate_, crf)); }

double DemandShape::psnr_at(double crf) const { return value_at(psnr_, crf); }

double DemandShape::crf_for_rate(double rate) const {
  return std::clamp(crf_of_value(log_rate_, std::log2(std::max(rate, 1.0))), 0.0, kLargestCrf);
}

LevelCurve DemandShape::curve(double thrift, double bonus) const {
  Anchors scores;
  for (size_t i = 0; i < scores.size(); ++i) {
    scores[i] = psnr_[i] + thrift * (log_rate_[i] - usual_log_rate_);
  }
  // The levels reach from a ruined picture to a flawless one.
  constexpr double kMiddleScore = 40;
  const double step = 2 + thrift / 3;
  LevelCurve curve;
  for (int i = 0; i < LevelCurve::kLevels; ++i) {
    const double score = kMiddleScore + bonus + step * (i - LevelCurve::kLevels / 2.0);
    curve.rates[i] = rate_at(std::clamp(crf_of_value(scores, score), 0.0, kLargestCrf));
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
