// Reads the buffers on their way into the encoder: when each is shown, and what it will cost.
#pragma once

#include "engine/plan/forecast.hpp"
#include "gst/lib/common/errors.hpp"
#include "gst/lib/common/frame_clock.hpp"
#include "gst/ratecontrol/outlook.hpp"

namespace cllookahead::control {

class FrameReader {
 public:
  /// `element` posts the warning about missing metas.
  FrameReader(GstElement* element, const Encoding& encoding, double extra_bits);

  /// Empty for a frame outside the segment, which the encoder drops. The result borrows from the
  /// buffer and from this object.
  std::optional<SeenFrame> read(GstBuffer* buffer, const GstVideoInfo& video,
                                const GstSegment& segment);
  /// The next frame starts a new timeline.
  void reset() { timeline_ = {}; }

  /// The last frame's time minus its running time, in seconds. The frames' times never fall.
  [[nodiscard]] double shift() const { return timeline_.shift; }
  /// The recent time between frames over their duration: 2 if every second frame is missing. Rates
  /// that are counted over the frames' durations are too high by this factor.
  [[nodiscard]] double spacing() const;
  /// Of the last frame.
  [[nodiscard]] GstClockTime stream_time() const { return stream_time_; }
  /// The plan's longest GOP; 0 without one.
  [[nodiscard]] unsigned planned_gop() const { return planned_gop_; }

 private:
  struct Times {
    FrameClock clock;
    std::optional<FrameTime> last;
    GstClockTime origin = 0;  ///< The running time at which the clock's `start` is 0.
    double shift = 0;
    /// Decaying sums in seconds. They start above 0, so that early jitter counts little.
    double steps = 0.25;
    double intervals = 0.25;
  };

  /// Returns the frame's time in seconds.
  double follow_time(const FrameTime& when);

  GstElement* element_;
  Forecast forecast_;
  double extra_bits_;
  Times timeline_;
  GstClockTime stream_time_ = GST_CLOCK_TIME_NONE;
  unsigned planned_gop_ = 0;
  WarnOnce no_metas_;
};

}  // namespace cllookahead::control
