// The user's encoder, behind one way to set its rate.
#pragma once

#include <gst/video/video.h>

#include "engine/plan/frame_load.hpp"
#include "gst/lib/common/pointers.hpp"
#include "gst/ratecontrol/encoder_table.hpp"
#include "gst/ratecontrol/settings.hpp"

namespace cllookahead::control {

class SteeredEncoder {
 public:
  /// `given` is the encoder, or a bin that has it. Puts it into a mode that follows a bitrate, and
  /// throws ElementError if it has none.
  SteeredEncoder(GstElement* given, const RateControlSettings& settings);

  [[nodiscard]] GstElement* element() const { return element_.get(); }
  /// `planned_gop` is 0 if the plan sets no limit.
  [[nodiscard]] EncoderTraits traits(const GstVideoInfo& video, unsigned planned_gop) const;
  /// The rate model's nearest settings, and the encoder's bits as a multiple of that prediction.
  [[nodiscard]] Encoding encoding() const;
  [[nodiscard]] double extra_bits() const;

  /// Before it gets caps: shortens its own buffer, if that is too long for a link's.
  void fit_buffer(double link_seconds);
  /// Before it gets caps. The level that the stream declares must hold `peak`.
  void prepare(double first_rate, double peak);
  /// From the thread that feeds it, or while it is drained.
  void set_rate(double rate);

 private:
  [[nodiscard]] bool is_zero_latency() const;
  void choose_rate_mode();

  ObjectPtr<GstElement> element_;
  KnownEncoder known_{};
  GParamSpec* rate_spec_ = nullptr;
  double last_value_ = 0;  ///< In the encoder's unit.
  bool is_prepared_ = false;
};

}  // namespace cllookahead::control
