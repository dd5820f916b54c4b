// What a stretch of video costs at any quality, in the forms that the control laws work with.
// Rates are in bits a second, and times in seconds.
#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <limits>

namespace cllookahead::control {

/// Rates are decided once a slot. Encoders take longer than this to follow one.
using Slot = int64_t;
inline constexpr double kSlotSeconds = 0.2;
inline constexpr double kEndless = std::numeric_limits<double>::infinity();

/// A timestamp that was rounded down still belongs to the slot that it begins.
inline Slot slot_at(double time) { return std::llround(std::floor(time / kSlotSeconds + 0.005)); }

/// The model is asked at these, and the rest is interpolated.
inline constexpr std::array kAnchorCrfs{16.0, 24.0, 32.0, 40.0};
using Anchors = std::array<double, kAnchorCrfs.size()>;

/// A sum over frames.
struct Demand {
  /// One frame of ordinary footage, for when nothing is known of it.
  static Demand typical(double pixels, double seconds);

  void add(const Demand& other, double share = 1);

  Anchors bits{};
  Anchors error{};  ///< The luma's mean squared error, times the seconds.
  double seconds = 0;
  double pixel_seconds = 0;
};

struct RateLimits {
  double least = 0;
  double most = kEndless;
};

/// Rates that never fall, on evenly spaced levels of quality, with straight lines between them.
struct LevelCurve {
  static constexpr int kLevels = 32;

  void add(const LevelCurve& other, double share = 1);
  /// Keeps it within the limits, and makes it reach both.
  void span(RateLimits limits);

  [[nodiscard]] double rate_at(double level) const;
  /// The first or last level for a rate beyond them.
  [[nodiscard]] double level_for(double rate) const;

  std::array<double, kLevels> rates{};
};

/// Reads a demand, which must have some seconds, at any CRF. Beyond the anchors it extrapolates.
class DemandShape {
 public:
  explicit DemandShape(const Demand& demand);

  [[nodiscard]] double rate_at(double crf) const;
  [[nodiscard]] double psnr_at(double crf) const;
  [[nodiscard]] double crf_for_rate(double rate) const;
  /// The rates at even steps of a score: the PSNR, plus `thrift` dB for each doubling of the bits a
  /// pixel. Equal scores mean equal PSNR at a thrift of 0, and the least total error at about 3.
  [[nodiscard]] LevelCurve curve(double thrift, double bonus = 0) const;

 private:
  Anchors log_rate_;  ///< These two fall strictly.
  Anchors psnr_;
  double usual_log_rate_;
};

}  // namespace cllookahead::control
