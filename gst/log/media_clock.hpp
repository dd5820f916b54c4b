// Where each frame lies in the media that it came from, and its timecode.
#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "gst/lib/common/frame_clock.hpp"
#include "gst/log/media_facts.hpp"
#include "gst/log/timecode.hpp"

namespace cllookahead {

struct LogSettings;

/// In seconds from the very first frame. Streams that follow each other lie end to end.
struct MediaSpan {
  double start = 0;
  double end = 0;
};

struct MediaPlace {
  MediaSpan span;
  size_t stream = 0;
  bool follows = false;  ///< Whether it comes next after the frame before, in the same stream.
  bool is_shown = true;  ///< False for the first frames that FFmpeg drops. Its span is empty.
};

struct MediaStream {
  std::string uri;  ///< Empty if upstream does not tell.
  double start = 0;
  bool has_audio = false;
  std::optional<SourceTimecode> timecode{};
  double timecode_time = 0;  ///< Of the frame that has `timecode`, from `start`.
};

/// The rate of the frames whose interval is near that at `quantile` of the sorted `intervals`.
/// Pauses and bursts are left out, and the mean of the rest undoes a container's rounding.
double typical_fps(std::vector<double> intervals, double quantile = 0.5);

class MediaClock {
 public:
  /// Throws ElementError if a setting is malformed.
  MediaClock(const LogSettings& settings, GstPad* sink_pad);

  /// Sees each event that comes to the sink pad.
  void note(GstEvent* event);
  /// Call for each frame, in order.
  MediaPlace place(GstBuffer* buffer, const GstSegment& segment);

  [[nodiscard]] const std::vector<MediaStream>& streams() const { return streams_; }
  [[nodiscard]] bool runs_backward() const { return runs_backward_; }
  /// Whether a seek came before the first frame, so that times count from stream time 0.
  [[nodiscard]] bool missed_first_frame() const { return missed_first_frame_; }

  /// How many seconds after the start of the media the very first frame is shown.
  [[nodiscard]] double video_start() const {
    return chosen_video_start_.value_or(found_video_start_);
  }
  /// From the first frame's caps, or 0.
  [[nodiscard]] double first_fps() const { return first_fps_; }

  /// Call after the first frame. All streams have the first one's rate and way of counting.
  [[nodiscard]] Timecodes timecodes(size_t stream = 0) const;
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
    std::optional<SourceTimecode> tagged_timecode;
  };

  /// The chosen rate, or the first frame's. If that is variable or has no timecode, a standard one
  /// near it.
  [[nodiscard]] TimecodeRate rate() const;
  [[nodiscard]] TimecodeRate video_rate() const;
  /// Adds the stream that `buffer` opens. Returns whether that frame is shown.
  bool open_stream(GstBuffer* buffer, const GstSegment& segment, const Events& events);
  /// The stream time, counted as at the stream's first frame.
  std::optional<GstClockTimeDiff> steady_time_of(const GstBuffer* buffer,
                                                 const GstSegment& segment);
  void jump_to(double seconds);
  [[nodiscard]] double caps_fps() const { return 1.0 * video_.fps_n / std::max(video_.fps_d, 1); }
  [[nodiscard]] bool opens_stream(const Events& events, std::optional<GstClockTimeDiff> time) const;

  GstPad* sink_pad_;
  std::string media_uri_;
  std::optional<double> chosen_video_start_;
  double found_video_start_ = 0;
  /// In Matroska, the timestamp that was stream time 0 at the stream's first frame.
  std::optional<GstClockTimeDiff> first_zero_;
  GstClockTimeDiff zero_shift_ = 0;  ///< How far that has moved back since.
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
  bool has_whole_frame_ = false;  ///< Until then, `streams_` has at most a stand-in.
  bool runs_backward_ = false;
  bool missed_first_frame_ = false;
  bool rate_is_exact_ = true;
};

}  // namespace cllookahead
