#include "gst/firstpass/second_pass.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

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

/// The shorter of the two limits that are set. A user may give either to the second pass.
unsigned shortest_gop(const FirstPassSettings& settings, const PlanLimits& plan) {
  const auto or_endless = [](unsigned limit) { return limit == 0 ? kEndlessKeyInterval : limit; };
  return std::min(or_endless(settings.key_int_max), or_endless(plan.key_int_max));
}

/// Ticks a second that hold MPEG's timestamps, Matroska's and, if possible, this frame rate's. MP4
/// counts a frame's duration in 31 bits, which must last for a pause of half an hour.
int64_t container_clock(int rate_numerator) {
  constexpr int64_t kMpegClock = 90'000;
  constexpr int64_t kFastestClock = 1'000'000;
  const int64_t exact = std::lcm(kMpegClock, rate_numerator);
  return exact <= kFastestClock ? exact : kMpegClock;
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
            .bit_depth = GST_VIDEO_INFO_COMP_DEPTH(&video, 0) > 8 ? 10 : 8} {
  if (!settings.variable_rate && video.fps_n != 0) {
    const int divisor = gst_util_greatest_common_divisor(video.fps_n, video.fps_d);
    time_base_numerator_ = video.fps_d / divisor;
    time_base_denominator_ = video.fps_n / divisor;
  }

  // x264 drops the B-frames and the MB-tree for which its keyframe interval has no room.
  const unsigned room = shortest_gop(settings, plan) - 1;
  pass_.has_mbtree =
      (preset_has_mbtree(pass_.preset) || settings.force_mbtree) && plan.has_offsets() && room > 0;
  pass_.limits.key_int_max = longest_gop(settings, video, plan);
  if (preset_bframes(pass_.preset) > 0) {
    pass_.limits.bframes = static_cast<int>(std::min(plan.bframes, room));
  }
  pass_.limits.b_pyramid = pass_.limits.bframes > 1 && plan.b_pyramid;

  // An interlaced pass reads an even number of rows.
  const int rows = GST_ROUND_UP_N(video.height, GST_VIDEO_INFO_IS_INTERLACED(&video) ? 32 : 16);
  pass_.grid = {{video.width, video.height}, GST_ROUND_UP_16(video.width) / 16, rows / 16};
}

int64_t SecondPass::ticks(GstClockTime time) const {
  return static_cast<int64_t>(gst_util_uint64_scale_round(time, guint64{2} * time_base_denominator_,
                                                          time_base_numerator_ * GST_SECOND));
}

SecondPassOptions SecondPass::options(const StreamSummary& stream) const {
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
  const int bframes = pass_.limits.bframes;
  if (bframes > preset_bframes(pass_.preset)) for_all("bframes", std::to_string(bframes));
  if (bframes > 1 && !pass_.limits.b_pyramid) for_all("b-pyramid", "none");
  if (pass_.has_mbtree != preset_has_mbtree(pass_.preset))
    for_all(pass_.has_mbtree ? "mbtree" : "no-mbtree", "");
  // With no lookahead, x264 turns MB-tree off.
  if (pass_.has_mbtree && !preset_has_mbtree(pass_.preset)) for_all("rc-lookahead", "1");
  if (stream.key_int_min > 0) {
    append(options.x264, format_text("--min-keyint %u", stream.key_int_min));
    // x264 would find the key "keyint=" of the statistics in the usual spelling.
    append(of_library, format_text("keyint-min=%u", stream.key_int_min), ':');
  }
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
    // Film on a DVD is progressive, though its caps allow fields.
    if (2 * stream.interlaced_frames > stream.frames) {
      const bool bottom_first = 2 * stream.bottom_first_frames > stream.interlaced_frames;
      append(options.x264, bottom_first ? "--bff" : "--tff");
      append(options.ffmpeg, "-flags:v +ildct");
    } else {
      append(options.x264, "--no-interlaced");
    }
  }

  append(of_library, add_timing(stream, options), ':');
  append(options.ffmpeg, "-x264-params " + of_library);
  return options;
}

// Even regular timestamps need these. FFmpeg repeats frames to fill the time before the first, and
// both programs take a time base of their own from the container.
std::string SecondPass::add_timing(const StreamSummary& stream, SecondPassOptions& options) const {
  const int numerator = time_base_numerator_;
  const int denominator = time_base_denominator_;
  const int64_t clock = container_clock(denominator);
  append(options.ffmpeg, "-fps_mode passthrough");

  // A faster rate in the caps is the clock of a stream whose rate varies.
  constexpr int kFastestFrameRate = 999;
  if (denominator / numerator <= kFastestFrameRate) {
    // FFmpeg keeps the timestamps, and libx264 counts in frames as it does for x264enc.
    const std::string rate = format_text("%d/%d", denominator, numerator);
    append(options.x264, "--fps " + rate);
    append(options.ffmpeg, "-enc_time_base:v 1:" + std::to_string(clock));
    return "force-cfr=1:fps=" + rate;
  }

  append(options.x264, format_text("--timebase %d/%d", numerator, denominator));
  append(options.ffmpeg, format_text("-enc_time_base:v %d:%d", numerator, denominator));
  append(options.ffmpeg, "-video_track_timescale " + std::to_string(clock));
  // Without a rate, libx264 takes each tick for a frame when it chooses the level.
  const double mean_rate = static_cast<double>(stream.frames) / seconds_of(stream.duration);
  return format_text("fps=%ld", std::lround(std::clamp<double>(mean_rate, 1, kFastestFrameRate)));
}

std::string SecondPass::header(const SecondPassOptions& options) const {
  // x264 compares only what it finds here, so whatever the files do not depend on is left out.
  // With its padding row in the height, an interlaced MB-tree suits a progressive pass as well.
  const bool is_padded = pass_.grid.rows * 16 >= video_.height + 16;
  std::string line = format_text("#options: %dx%d timebase=%d/%d bitdepth=%d ", video_.width,
                                 is_padded ? pass_.grid.rows * 16 - 15 : video_.height,
                                 time_base_numerator_, time_base_denominator_, pass_.bit_depth);
  const int bframes = pass_.limits.bframes;
  // Shorter runs suit the preset, and also the baseline profile or a short keyframe interval.
  if (bframes > 0 && bframes >= preset_bframes(pass_.preset)) {
    line += format_text("bframes=%d ", bframes);
  }
  if (bframes > 1) line += format_text("b_pyramid=%d ", pass_.limits.b_pyramid ? 2 : 0);
  line += format_text("b_adapt=1 direct=3 open_gop=0 intra_refresh=0 bluray_compat=0 mbtree=%d ",
                      pass_.has_mbtree ? 1 : 0);
  // Without it, x264 drops the MB-tree when FFmpeg changes the field order or the aspect ratio.
  if (pass_.has_mbtree) line += "rc_lookahead=1 ";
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
