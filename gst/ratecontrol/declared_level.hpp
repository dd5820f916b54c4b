// The level that an encoder's H.264 or H.265 headers declare, as a range of rates.
#pragma once

#include <gst/gst.h>

#include <optional>
#include <string>

#include "gst/ratecontrol/level_curve.hpp"

namespace cllookahead::control {

struct DeclaredLevel {
  /// Of a GstVideoEncoder that has opened. Empty for other codecs, and for levels with no limit.
  static std::optional<DeclaredLevel> of(GstElement* encoder);

  /// The rates at which an encoder that chose this level at `rate` would choose it again.
  [[nodiscard]] RateLimits range_around(double rate) const;

  std::string name;  ///< As in caps.
  double most = 0;
  /// The limit of the choice before it. A rate above that may have been the reason for this one.
  double most_before = 0;
  /// H.264's higher profiles allow more, which encoders may or may not count.
  double most_factor = 1;
};

}  // namespace cllookahead::control
