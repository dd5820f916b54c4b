#include "gst/ratecontrol/yield.hpp"

#include <algorithm>
#include <cmath>

namespace cllookahead::control {
namespace {

constexpr double kLastingSeconds = 8;
constexpr double kRecentSeconds = 1;
constexpr double kLeastYield = 0.4;
constexpr double kLeastEasyYield = 0.85;
constexpr double kMostYield = 4;

}  // namespace

void Yield::Sums::add(const Request& request, double bits, double length, double memory) {
  const double kept = std::exp(-length / memory);
  asked = kept * asked + request.asked * length;
  usable = kept * usable + request.usable * length;
  coarse = kept * coarse + request.coarse * length;
  coded = kept * coded + bits;
  seconds = kept * seconds + length;
}

// An encoder that falls short because the picture is easy will not once it is hard, so that is made
// up for only in part. One that begins by emptying its buffer will make up for it by itself.
double Yield::Sums::factor(double trusted_bits) const {
  const double buffered = trusted_bits / 2 * std::max(1 - seconds / (kLastingSeconds / 2), 0.0);
  const double least = std::clamp(coded / kLeastEasyYield, usable, asked);
  return (coded + trusted_bits) / (std::clamp(coded, least, asked + buffered) + trusted_bits);
}

void Yield::count_frame(const Request& request, double bits, double seconds) {
  if (request.asked <= 0) return;
  lasting_.add(request, bits, seconds, kLastingSeconds);
  recent_.add(request, bits, seconds, std::max(kRecentSeconds, 4 * seconds));

  const double recent = recent_.factor(1);
  if (recent > 2 || (recent < 0.25 && request.usable > request.fair / 2)) {
    astray_seconds_ += seconds;
    ++astray_frames_;
    missed_ += bits / request.fair - seconds;
  } else {
    astray_seconds_ = missed_ = astray_frames_ = 0;
  }
}

// It starts out as if the encoder had met its rate for a second. A shortfall is made up for only
// while it lasts.
double Yield::factor(double rate) const {
  const double trusted = std::max(rate, 1.0);
  const double present = std::min(recent_.factor(trusted / 8), 1.0);
  return std::clamp(std::max(lasting_.factor(trusted), present * present), kLeastYield, kMostYield);
}

// A keyframe alone can be many seconds' bits, so it takes time and frames too.
std::optional<Yield::Lapse> Yield::lapse() const {
  constexpr int kLeastFrames = 10;
  constexpr double kLeastSeconds = 3;
  const bool is_above = recent_.coded > recent_.asked;
  if (astray_frames_ < kLeastFrames || astray_seconds_ < kLeastSeconds ||
      (is_above ? missed_ : -missed_) < kLeastSeconds) {
    return std::nullopt;
  }
  return Lapse{recent_.asked / recent_.seconds, recent_.coded / recent_.seconds,
               is_above && recent_.coded < recent_.coarse};
}

}  // namespace cllookahead::control
