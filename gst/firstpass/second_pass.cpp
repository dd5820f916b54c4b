#include "gst/firstpass/second_pass.hpp"

#include <algorithm>

#include "gst/lib/common/text.hpp"

namespace cllookahead {
namespace {

/// The default keyframe interval of the x264 program and of FFmpeg.
constexpr unsigned kUsualKeyInterval = 250;
/// x264's value for no limit.
constexpr unsigned kEndlessKeyInterval = 1U << 30;

/// x264enc's default is ten seconds.
unsigned x264enc_key_interval(const GstVideoInfo& video) {
  if (video.fps_n == 0) return kUsualKeyInterval;
  return std::min<guint64>(guint64{10} * video.fps_n / video.fps_d, kEndlessKeyInterval);
}

/// A second pass puts an IDR where its own interval ends, whatever the statistics say. So a plan
/// that the usual interval allows is held to x264enc's too, unless that is absurdly short.
unsigned longest_gop(const FirstPassSettings& settings, const GstVideoInfo& video,
                     const PlanLimits& plan) {
  constexpr unsigned kShortestSensible = 10;
  if (settings.key_int_max != 0) return settings.key_int_max;
  if (plan.key_int_max == 0) return kEndlessKeyInterval;
  if (plan.key_int_max > kUsualKeyInterval) return std::min(plan.key_int_max, kEndlessKeyInterval);
  const unsigned of_x264enc = x264enc_key_interval(video);
  return std::min(kUsualKeyInterval,
                  of_x264enc >= kShortestSensible ? of_x264enc : kUsualKeyInterval);
}

int preset_bframes(Preset preset) {
  if (preset == Preset::kUltrafast) return 0;
  return preset == Preset::kPlacebo ? 16 : preset == Preset::kVeryslow ? 8 : 3;
}

void append(std::string& list, const std::string& item, char separator = ' ') {
  if (!list.empty()) list += separator;
  list += item;
}

}  // namespace

std::string SecondPassOptions::text() const {
  const auto or_none = [](const std::string& list) { return list.empty() ? "none" : list.c_str(); };
  return format_text("Options for the second pass. x264: %s | ffmpeg: %s | x264enc: %s",
                     or_none(x264), or_none(ffmpeg), or_none(x264enc));
}

SecondPass::SecondPass(const FirstPassSettings& settings, const GstVideoInfo& video,
                       const PlanLimits& plan)
    : video_(video),
      pass_{.preset = settings.speed_preset,
            .has_mbtree = (preset_has_mbtree(settings.speed_preset) || settings.force_mbtree) &&
                          plan.has_offsets(),
            .bit_depth = GST_VIDEO_INFO_COMP_DEPTH(&video, 0) > 8 ? 10 : 8},
      is_variable_(settings.variable_rate || video.fps_n == 0),
      declared_bframes_(preset_bframes(pass_.preset)) {
  if (!is_variable_) {
    const int divisor = gst_util_greatest_common_divisor(video.fps_n, video.fps_d);
    time_base_numerator_ = video.fps_d / divisor;
    time_base_denominator_ = video.fps_n / divisor;
  }

  pass_.limits.key_int_max = longest_gop(settings, video, plan);
  if (declared_bframes_ > 0) declared_bframes_ = std::max<int>(declared_bframes_, plan.bframes);
  pass_.limits.bframes = std::min<int>(declared_bframes_, plan.bframes);
  pass_.limits.b_pyramid = declared_bframes_ > 1 && (plan.b_pyramid || plan.bframes < 2);

  // An interlaced pass reads an even number of rows.
  const int rows = GST_ROUND_UP_N(video.height, GST_VIDEO_INFO_IS_INTERLACED(&video) ? 32 : 16);
  pass_.grid = {{video.width, video.height}, GST_ROUND_UP_16(video.width) / 16, rows / 16};
}

int64_t SecondPass::ticks(GstClockTime time) const {
  return static_cast<int64_t>(gst_util_uint64_scale_round(time, guint64{2} * time_base_denominator_,
                                                          time_base_numerator_ * GST_SECOND));
}

SecondPassOptions SecondPass::options(bool is_regular) const {
  SecondPassOptions options;
  std::string of_library;  // For those two programs that pass a list on to libx264.
  const auto for_all = [&](const std::string& name, const std::string& value) {
    append(options.x264, "--" + name + (value.empty() ? "" : " " + value));
    append(of_library, name + "=" + (value.empty() ? "1" : value), ':');
  };

  if (pass_.preset != Preset::kMedium) {
    const std::string name = preset_name(pass_.preset);
    options = {"--preset " + name, "-preset " + name, "speed-preset=" + name};
  }
  if (declared_bframes_ != preset_bframes(pass_.preset)) {
    for_all("bframes", std::to_string(declared_bframes_));
  }
  if (declared_bframes_ > 1 && !pass_.limits.b_pyramid) for_all("b-pyramid", "none");
  if (pass_.has_mbtree != preset_has_mbtree(pass_.preset))
    for_all(pass_.has_mbtree ? "mbtree" : "no-mbtree", "");
  // With no lookahead, x264 turns MB-tree off.
  if (pass_.has_mbtree && !preset_has_mbtree(pass_.preset)) for_all("rc-lookahead", "1");
  if (!of_library.empty()) append(options.x264enc, "option-string=" + of_library);

  const std::string interval = std::to_string(pass_.limits.key_int_max);
  if (pass_.limits.key_int_max > kUsualKeyInterval) {
    append(options.x264, "--keyint " + interval);
    append(options.ffmpeg, "-g " + interval);
  }
  if (pass_.limits.key_int_max > x264enc_key_interval(video_)) {
    append(options.x264enc, "key-int-max=" + interval);
  }

  if (pass_.bit_depth == 10) append(options.x264, "--output-depth 10");
  if (GST_VIDEO_INFO_IS_INTERLACED(&video_)) {
    const bool bottom_first =
        GST_VIDEO_INFO_FIELD_ORDER(&video_) == GST_VIDEO_FIELD_ORDER_BOTTOM_FIELD_FIRST;
    append(options.x264, bottom_first ? "--bff" : "--tff");
    append(options.ffmpeg, "-flags +ildct");
  }

  if (is_variable_) {
    append(options.x264, "--timebase 1/1000000000");
    append(options.ffmpeg, "-fps_mode passthrough -enc_time_base 1:1000000000");
  } else if (!is_regular) {
    // FFmpeg keeps the timestamps, and libx264 counts in frames as it does for x264enc.
    const std::string rate = format_text("%d/%d", video_.fps_n, video_.fps_d);
    append(options.x264, "--fps " + rate);
    append(options.ffmpeg, "-fps_mode passthrough -enc_time_base -1");
    append(of_library, "force-cfr=1:fps=" + rate, ':');
  }
  if (!of_library.empty()) append(options.ffmpeg, "-x264-params " + of_library);
  return options;
}

std::string SecondPass::header(const SecondPassOptions& options) const {
  // x264 compares only what it finds here, so whatever the files do not depend on is left out.
  // With its padding row in the height, an interlaced MB-tree suits a progressive pass as well.
  const bool is_padded = pass_.grid.rows * 16 >= video_.height + 16;
  std::string line = format_text(
      "#options: %dx%d timebase=%d/%d bitdepth=%d bframes=%d b_pyramid=%d b_adapt=1 direct=3 "
      "open_gop=0 intra_refresh=0 bluray_compat=0 mbtree=%d ",
      video_.width, is_padded ? pass_.grid.rows * 16 - 15 : video_.height, time_base_numerator_,
      time_base_denominator_, pass_.bit_depth, declared_bframes_, pass_.limits.b_pyramid ? 2 : 0,
      pass_.has_mbtree ? 1 : 0);
  if (!GST_VIDEO_INFO_IS_INTERLACED(&video_)) line += "interlaced=0 ";
  if (pass_.limits.key_int_max == kEndlessKeyInterval) {
    line += "keyint=infinite ";
  } else if (pass_.limits.key_int_max > kUsualKeyInterval) {
    line += format_text("keyint=%u ", pass_.limits.key_int_max);
  }
  // x264 takes the first of each key, and these name none that is not above.
  return line + "# " + options.text() + "\n";
}

}  // namespace cllookahead
