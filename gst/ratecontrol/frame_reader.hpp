// Reads the buffers on their way into the encoder: when each is shown, and what it will cost.
#pragma once

#include "gst/lib/common/errors.hpp"
#include "gst/lib/common/frame_clock.hpp"
#include "gst/ratecontrol/forecast.hpp"

namespace cllookahead::control {

class FrameReader {
 public:
  /// `element` posts the warning about missing metas.
  FrameReader(GstElement* element, const Encoding& encoding, double extra_bits);

  /// Empty for a frame outside the segment, which the encoder drops. The result borrows from the
  /// buffer.
  std::optional<SeenFrame> read(GstBuffer* buffer, const GstVideoInfo& video,
                                const GstSegment& segment);
  /// The next frame starts a new timeline.
  void reset() { timeline_ = {}; }

  /// The frames' times are their running times plus this, so that they never fall.
  [[nodiscard]] double shift() const { return timeline_.shift; }
  /// Of the last frame.
  [[nodiscard]] GstClockTime stream_time() const { return stream_time_; }
  /// The plan's longest GOP; 0 without one.
  [[nodiscard]] unsigned planned_gop() const { return planned_gop_; }

 private:
  struct Times {
    FrameClock clock;
    double shift = 0;
    std::optional<double> last;
  };

  GstElement* element_;
  LoadMeter meter_;
  double extra_bits_;
  Times timeline_;
  GstClockTime stream_time_ = GST_CLOCK_TIME_NONE;
  unsigned planned_gop_ = 0;
  WarnOnce no_metas_;
};

}  // namespace cllookahead::control
