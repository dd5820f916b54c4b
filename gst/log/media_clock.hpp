// Where each frame lies in the media that it came from, and its timecode.
#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "gst/lib/common/frame_clock.hpp"
#include "gst/log/timecode.hpp"

namespace cllookahead {

/// In seconds from the very first frame. Streams that follow each other lie end to end.
struct MediaSpan {
  double start = 0;
  double end = 0;
};

struct MediaPlace {
  MediaSpan span;
  size_t stream = 0;
  bool follows = false;  ///< Whether it comes next after the frame before, in the same stream.
};

struct MediaStream {
  std::string uri;  ///< Empty if upstream does not tell.
  double start = 0;
};

class MediaClock {
 public:
  /// Takes the texts of "timecode-rate" and "start-timecode"; empty ones follow the video. Throws
  /// ElementError if one is malformed.
  MediaClock(const std::string& rate, const std::string& start)
      : chosen_rate_(parse_timecode_rate(rate)), start_(parse_start_timecode(start)) {}

  /// Sees each event that comes to `sink_pad`.
  void note(GstEvent* event, GstPad* sink_pad);
  /// Call for each frame, in order.
  MediaPlace place(const GstBuffer* buffer, const GstSegment& segment);

  [[nodiscard]] const std::vector<MediaStream>& streams() const { return streams_; }
  [[nodiscard]] bool runs_backward() const { return runs_backward_; }
  /// Whether a seek came before the first frame, so that times count from stream time 0.
  [[nodiscard]] bool missed_first_frame() const { return missed_first_frame_; }

  [[nodiscard]] Timecodes timecodes() const { return {rate(), start_}; }
  /// Whether more frames would leave the rate of `timecodes` as it is.
  [[nodiscard]] bool rate_is_settled() const;
  /// Whether that rate is neither the chosen one nor in the caps of every frame.
  [[nodiscard]] bool rate_is_guessed() const { return !chosen_rate_ && !rate_is_exact_; }

 private:
  /// What came since the last frame.
  struct Events {
    bool flush = false;
    bool segment = false;
    std::optional<std::string> stream_uri;
  };

  /// The chosen rate, or the first frame's. If that is variable or has no timecode, a standard one
  /// near it.
  [[nodiscard]] TimecodeRate rate() const;
  void jump_to(double seconds);
  [[nodiscard]] double caps_fps() const { return 1.0 * video_.fps_n / std::max(video_.fps_d, 1); }
  [[nodiscard]] bool opens_stream(const Events& events, std::optional<double> stamp) const;

  std::optional<TimecodeRate> chosen_rate_;
  std::optional<TimecodeLabel> start_;
  Events events_;
  std::vector<MediaStream> streams_;
  GstVideoInfo video_{};  ///< Only its frame rate is set: the caps need no size.
  double first_fps_ = 0;
  std::vector<double> first_intervals_;
  TimestampRepair repair_;  ///< Since the last seek or new stream,
  double base_ = 0;         ///< which was to this time.
  MediaSpan last_;
  double furthest_ = 0;
  std::optional<double> origin_;  ///< The stream time that is 0 here.
  bool runs_backward_ = false;
  bool missed_first_frame_ = false;
  bool rate_is_exact_ = true;
};

}  // namespace cllookahead
