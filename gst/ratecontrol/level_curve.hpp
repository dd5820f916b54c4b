// The bitrates of a stretch of video on a scale of quality that all stretches and channels share.
// Rates are in bits a second, and times in seconds.
#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <limits>

#include "engine/plan/rate_curve.hpp"

namespace cllookahead::control {

/// Rates are decided once a slot. Encoders take longer than this to follow one.
using Slot = int64_t;
inline constexpr double kSlotSeconds = 0.2;
inline constexpr double kEndless = std::numeric_limits<double>::infinity();

/// A timestamp that was rounded down still belongs to the slot that it begins.
inline Slot slot_at(double time) { return std::llround(std::floor(time / kSlotSeconds + 0.005)); }

struct RateLimits {
  double least = 0;
  double most = kEndless;
};

/// What the frames around a slot need.
struct Prospect {
  /// No debt is worth a lower rate, which would ruin the picture. It is below the `fair` one.
  [[nodiscard]] double least_rate(double fair) const;

  Demand demand;
  /// The largest frame that is near, as if it lasted for as long as the encoder can save up for it.
  /// An encoder's buffer shrinks with its rate, and at a lower one would not hold that frame.
  Demand burst;
};

/// Rates that never fall, on evenly spaced levels of quality, with straight lines between them.
struct LevelCurve {
  static constexpr int kLevels = 32;

  /// The levels are even steps of a score: the PSNR, plus `rate_weight` dB for each doubling of the
  /// bits a pixel, less `bonus` dB. Equal scores mean equal PSNR at a weight of 0, and the least
  /// total error at about 3.
  static LevelCurve of(const Demand& demand, double rate_weight, double bonus = 0);
  /// The same, but no lower than the burst needs. That counts up to the `fair` rate, at which the
  /// buffer is as large as the encoder would have alone.
  static LevelCurve of(const Prospect& prospect, double fair, double rate_weight, double bonus = 0);

  void add(const LevelCurve& other, double share = 1);
  /// Keeps it within the limits, and makes it reach both.
  void span(RateLimits limits);

  [[nodiscard]] double rate_at(double level) const;
  /// The first or last level for a rate beyond them.
  [[nodiscard]] double level_for(double rate) const;

  std::array<double, kLevels> rates{};
};

}  // namespace cllookahead::control
