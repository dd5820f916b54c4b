// The bits that a stream earns, and what is left of them.
#pragma once

#include <algorithm>
#include <cmath>

#include "engine/plan/rates.hpp"
#include "engine/plan/tuning.hpp"

namespace cllookahead {

/// In bits.
struct Balance {
  double fill = 0;    ///< Of the VBV buffer.
  double credit = 0;  ///< Earned at the average rate, and not spent.
  double doubt = 0;   ///< By which frames that are not yet coded may lower the fill.
  double lost = 0;    ///< To a full buffer, in about the last second.
};

/// The rates to keep, and the pace of the stream. Results are in bits.
struct Budget {
  Rates rates;
  PlanLimits limits;
  double frame_seconds = 0;  ///< Of a usual frame.
  double elapsed = 0;        ///< Seconds at these rates.

  [[nodiscard]] double earned(double seconds) const { return 1000.0 * rates.bitrate * seconds; }
  [[nodiscard]] double refill(double seconds) const { return 1000.0 * rates.peak * seconds; }
  [[nodiscard]] double buffer() const { return 1000.0 * rates.buffer; }

  [[nodiscard]] const ControlTuning& tuning() const {
    const Tunings& all = tunings();
    if (limits.depth < kDeepWindow) {
      return rates.is_constant() ? all.shallow_vbv : all.shallow_average;
    }
    return rates.is_constant() ? all.deep_vbv : all.deep_average;
  }

  /// The frames over which a surplus or a debt is evened out. An average is kept over all of a
  /// stream, so the longer that has run, the farther it looks.
  [[nodiscard]] double horizon() const {
    constexpr double kFittedBufferSeconds = 0.6;
    constexpr double kShareOfElapsed = 0.25;
    const double seconds =
        rates.is_constant() ? tuning().horizon * std::sqrt(buffer() / refill(kFittedBufferSeconds))
                            : tuning().horizon + kShareOfElapsed * elapsed;
    return std::clamp(seconds / frame_seconds, 4.0, 900.0);
  }

  void pay(Balance& balance, double bits, double seconds) const {
    const double fill = std::max(balance.fill - bits, 0.0) + refill(seconds);
    balance.fill = std::min(fill, buffer());
    if (rates.is_constant()) balance.lost = balance.lost * std::exp(-seconds) + fill - balance.fill;
    balance.credit += earned(seconds) - bits;
  }

  /// Above `target`, which is as in ControlTuning.
  [[nodiscard]] double surplus(const Balance& balance, double target) const {
    return rates.is_constant() ? balance.fill - target * buffer() : balance.credit - earned(target);
  }
};

}  // namespace cllookahead
