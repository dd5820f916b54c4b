// The user's encoder, behind one way to set its rate or quality.
#pragma once

#include <gst/video/video.h>

#include "engine/plan/frame_load.hpp"
#include "gst/lib/common/errors.hpp"
#include "gst/ratecontrol/declared_level.hpp"
#include "gst/ratecontrol/drivers.hpp"
#include "gst/ratecontrol/settings.hpp"

namespace cllookahead::control {

/// Once it runs, call it from the thread that feeds the encoder, or while that is drained.
class SteeredEncoder {
 public:
  /// `given` is the encoder, or a bin that has it. Puts it into a mode that follows a bitrate, and
  /// throws ElementError if it has none. The encoder gets its own settings back at the end.
  SteeredEncoder(GstElement* given, const RateControlSettings& settings);

  [[nodiscard]] GstElement* element() const { return properties_.element(); }
  /// `planned_gop` is 0 if the plan sets no limit.
  [[nodiscard]] EncoderTraits traits(const GstVideoInfo& video, unsigned planned_gop) const;
  [[nodiscard]] double least_first_rate(const GstVideoInfo& video) const;
  /// The rate model's nearest settings, and the encoder's bits as a multiple of that prediction.
  [[nodiscard]] Encoding encoding() const;
  [[nodiscard]] double extra_bits() const;

  /// Before it gets caps: shortens its own buffer, if that is too long for a link's.
  void fit_buffer(double link_seconds);
  /// Before an event at which it opens its library.
  void open(const Driver::Opening& opening);
  void follow(Order order, double planned_qp);
  void finish() { driver_->finish(); }

  [[nodiscard]] bool keeps_quality(const Goal& goal) const { return driver_->keeps_quality(goal); }
  [[nodiscard]] bool restarts() const { return known_.change == RateChange::kRestarts; }
  /// Gives up the level if it is too low, unless downstream has stored the headers.
  void make_room_for(double rate);
  /// The rates at which it keeps its headers.
  [[nodiscard]] RateLimits limits() const { return limits_; }

  /// Says that the rate has no effect, and why that may be. From any thread.
  [[nodiscard]] std::string complaint(const Yield::Lapse& lapse) const;

 private:
  [[nodiscard]] bool is_zero_latency() const;
  [[nodiscard]] double buffer_seconds() const;
  void choose_rate_mode();
  void limit_b_frames(const Driver::Opening& opening);
  void find_limits();

  PropertyLoan properties_;
  std::string own_settings_;
  std::string rate_property_;  ///< Only if the user named it.
  KnownEncoder known_;
  std::unique_ptr<Driver> driver_;
  bool is_in_bin_ = false;  ///< In one of this project's.
  bool seeks_level_ = false;
  bool headers_are_fixed_ = false;
  RateLimits limits_;
};

}  // namespace cllookahead::control
