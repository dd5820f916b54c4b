// What x264's second pass must agree with, and how to tell it to each program that runs one.
#pragma once

#include <gst/video/video.h>

#include <string>

#include "engine/plan/x264_stats.hpp"

namespace cllookahead {

struct FirstPassSettings {
  std::string location;
  unsigned bitrate = 2048;  ///< In kbit/s.
  Preset speed_preset = Preset::kMedium;
  unsigned key_int_max = 0;
  bool force_mbtree = false;
  bool variable_rate = false;
  bool keep_all_frames = false;
};

/// What each program needs beyond its defaults, its input, the pass and the bitrate.
struct SecondPassOptions {
  std::string x264;
  std::string ffmpeg;  ///< Output options that affect only the video.
  std::string x264enc;

  [[nodiscard]] std::string text() const;
};

/// What is known of a stream only at its end.
struct StreamSummary {
  int64_t frames = 0;
  int64_t interlaced_frames = 0;
  int64_t bottom_first_frames = 0;  ///< Among the interlaced ones.
  GstClockTime duration = 0;
  unsigned key_int_min = 0;  ///< As X264Stats gives it.
};

class SecondPass {
 public:
  SecondPass(const FirstPassSettings& settings, const GstVideoInfo& video, const PlanLimits& plan);

  [[nodiscard]] const X264Pass& settings() const { return pass_; }
  /// A time in x264's unit for durations, which is half its time base.
  [[nodiscard]] int64_t ticks(GstClockTime time) const;

  [[nodiscard]] SecondPassOptions options(const StreamSummary& stream) const;
  /// The first line of the statistics.
  [[nodiscard]] std::string header(const SecondPassOptions& options) const;

 private:
  /// Returns the part that FFmpeg passes on to libx264.
  [[nodiscard]] std::string add_timing(const StreamSummary& stream,
                                       SecondPassOptions& options) const;

  GstVideoInfo video_;
  X264Pass pass_;
  int time_base_numerator_ = 1;
  int time_base_denominator_ = GST_SECOND;
};

}  // namespace cllookahead
