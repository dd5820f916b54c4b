// An encoder's bitrate and VBV.
#pragma once

#include <algorithm>

#include "engine/plan/frame_plan.hpp"

namespace cllookahead {

/// A VBV buffer of fewer frames leaves a plan no room to favour one frame over another.
inline constexpr double kLeastSteeredFrames = 5.5;

/// What an encoder keeps constant. A quality may have a ceiling.
enum class RateMode { kQuality, kAverage, kBuffered };

/// In kbit and kbit/s, where 0 is none.
struct Rates {
  int bitrate = 0;
  int peak = 0;
  int buffer = 0;

  [[nodiscard]] bool has_vbv() const { return peak > 0 && buffer > 0; }
  [[nodiscard]] bool is_constant() const { return has_vbv() && peak <= bitrate; }
  [[nodiscard]] RateMode mode() const {
    return bitrate == 0 ? RateMode::kQuality : has_vbv() ? RateMode::kBuffered : RateMode::kAverage;
  }
  /// A buffer without a peak has the bitrate as its peak, and no bitrate exceeds the peak.
  [[nodiscard]] Rates settled() const {
    Rates rates{bitrate, buffer > 0 && peak == 0 ? bitrate : peak, buffer};
    if (rates.has_vbv()) rates.bitrate = std::min(bitrate, rates.peak);
    return rates;
  }
  /// The share of the buffer that the libraries' `vbv-init` means. Above 1, that is in kbit.
  [[nodiscard]] double first_fill(double vbv_init) const {
    return std::min(vbv_init > 1 ? vbv_init / std::max(buffer, 1) : vbv_init, 1.0);
  }
  /// As much of a frame's `duration` as earns bits. Time in which a full buffer takes none must not
  /// count, or rate control plans to spend them.
  [[nodiscard]] uint64_t usable(uint64_t duration) const {
    constexpr uint64_t kLongest = 3600 * kSecond;
    return std::min({duration, kLongest, has_vbv() ? kSecond * buffer / peak + 1 : kLongest});
  }
  bool operator==(const Rates&) const = default;
};

}  // namespace cllookahead
