// Reads the buffers on their way into the encoder: when each is shown, and what it will cost.
#pragma once

#include "engine/plan/colour.hpp"
#include "engine/plan/forecast.hpp"
#include "gst/lib/common/errors.hpp"
#include "gst/lib/common/frame_clock.hpp"
#include "gst/ratecontrol/outlook.hpp"

namespace cllookahead::control {

class FrameReader {
 public:
  /// `element` posts the warning about missing metas.
  FrameReader(GstElement* element, const Encoding& encoding, double extra_bits);

  /// Returns false if the caps are not those of raw video.
  bool set_caps(GstCaps* caps);
  [[nodiscard]] const GstVideoInfo& video() const { return video_; }

  /// Empty for a frame outside the segment, which the encoder drops. The result borrows from the
  /// buffer and from this object. `for_crf` keeps the two values below up to date.
  std::optional<SeenFrame> read(GstBuffer* buffer, const GstSegment& segment, bool for_crf);
  /// The next frame starts a new timeline.
  void reset() { timeline_ = {}; }

  /// By how much clx264enc's QP would lately have been above its CRF, over the whole picture.
  [[nodiscard]] double planned_qp() const { return planned_qp_; }
  /// What to add to clx264enc's CRF, for the same quality in this reader's demands.
  [[nodiscard]] double crf_shift() const { return crf_shift_; }

  /// The last frame's time minus its running time, in seconds. The frames' times never fall.
  [[nodiscard]] double shift() const { return timeline_.shift; }
  /// Of the last frame.
  [[nodiscard]] GstClockTime stream_time() const { return stream_time_; }
  /// The plan's longest GOP; 0 without one.
  [[nodiscard]] unsigned planned_gop() const { return planned_gop_; }

 private:
  struct Times {
    FrameClock clock;
    std::optional<GstClockTimeDiff> counted_until;  ///< On the clock of FrameTime::start.
    GstClockTime origin = 0;                        ///< The running time at which that is 0.
    double shift = 0;
    /// Decaying sums of the seconds that frames counted for, of their durations, and of 1.
    double seconds = 0;
    double durations = 0;
    double frames = 0;
  };

  /// Sets the frame's time, seconds and spacing.
  SeenFrame follow_time(const FrameTime& when);
  ColourLoad measure_colour(GstBuffer* buffer);
  void follow_quantizer(const FramePlan& plan, const FrameLoad& load, GstClockTime duration);

  GstElement* element_;
  Forecast forecast_;
  double extra_bits_;
  /// Only for an encoder that has no offsets like the plan's.
  std::optional<LoadMeter> planned_meter_;
  ColourMeter colour_meter_;
  GstVideoInfo video_{};
  bool is_readable_ = false;
  Times timeline_;
  GstClockTime stream_time_ = GST_CLOCK_TIME_NONE;
  unsigned planned_gop_ = 0;
  double planned_qp_ = 0;
  double crf_shift_ = 0;
  WarnOnce no_metas_;
};

}  // namespace cllookahead::control
