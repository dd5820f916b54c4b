// Learns from the coded sizes how an encoder answers the rate that it is set to.
#pragma once

#include <optional>

namespace cllookahead::control {

class Yield {
 public:
  /// What a frame was asked for. These are rates.
  struct Request {
    double asked = 0;
    double usable = 0;  ///< The part of that which the picture is hard enough to take.
    double fair = 0;    ///< The average, or an equal share of a pool.
    double coarse = 0;  ///< What the picture takes at a coarse quantizer.
  };

  /// The rates of about the last second.
  struct Lapse {
    double asked = 0;
    double coded = 0;
    bool is_too_hard = false;  ///< The picture alone would explain it.
  };

  void count_frame(const Request& request, double bits, double seconds);

  /// The bits that it will make over those that it is asked for, near this `rate`.
  [[nodiscard]] double factor(double rate) const;
  /// Only once the setting has had no effect for long enough to matter.
  [[nodiscard]] std::optional<Lapse> lapse() const;

 private:
  /// Decaying sums of bits.
  struct Sums {
    void add(const Request& request, double bits, double length, double memory);
    [[nodiscard]] double factor(double trusted_bits) const;

    double asked = 0;
    double usable = 0;
    double coarse = 0;
    double coded = 0;
    double seconds = 0;
  };

  Sums lasting_;
  Sums recent_;
  /// While it stays far from its setting: for how long, and the bits that it has made above the
  /// fair rate, in seconds of that.
  double astray_seconds_ = 0;
  int astray_frames_ = 0;
  double missed_ = 0;
};

}  // namespace cllookahead::control
