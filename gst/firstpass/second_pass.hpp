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
};

/// What each program needs beyond its defaults, its input, the pass and the bitrate.
struct SecondPassOptions {
  std::string x264;
  std::string ffmpeg;
  std::string x264enc;

  [[nodiscard]] bool empty() const { return x264.empty() && ffmpeg.empty() && x264enc.empty(); }
  [[nodiscard]] std::string text() const;
};

class SecondPass {
 public:
  SecondPass(const FirstPassSettings& settings, const GstVideoInfo& video, const PlanLimits& plan);

  [[nodiscard]] const X264Pass& settings() const { return pass_; }
  /// A time in x264's unit for durations, which is half its time base.
  [[nodiscard]] int64_t ticks(GstClockTime time) const;

  /// `is_regular`: the timestamps kept to the frame rate.
  [[nodiscard]] SecondPassOptions options(bool is_regular) const;
  /// The first line of the statistics.
  [[nodiscard]] std::string header(const SecondPassOptions& options) const;

 private:
  GstVideoInfo video_;
  X264Pass pass_;
  bool is_variable_;
  int time_base_numerator_ = 1;
  int time_base_denominator_ = GST_SECOND;
  int declared_bframes_;  ///< The preset's, unless the plan needs more.
};

}  // namespace cllookahead
