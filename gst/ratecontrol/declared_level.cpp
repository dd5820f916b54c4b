#include "gst/ratecontrol/declared_level.hpp"

#include <gst/video/video.h>

#include <algorithm>

#include "gst/lib/common/pointers.hpp"
#include "gst/lib/encode/h265_levels.hpp"
#include "gst/ratecontrol/settings.hpp"

namespace cllookahead::control {
namespace {

/// From Annex A, in kbit/s.
constexpr std::pair<const char*, int> kH264Levels[] = {
    {"1", 64},        {"1b", 128},      {"1.1", 192},    {"1.2", 384},     {"1.3", 768},
    {"2", 2'000},     {"2.1", 4'000},   {"2.2", 4'000},  {"3", 10'000},    {"3.1", 14'000},
    {"3.2", 20'000},  {"4", 20'000},    {"4.1", 50'000}, {"4.2", 50'000},  {"5", 135'000},
    {"5.1", 240'000}, {"5.2", 240'000}, {"6", 240'000},  {"6.1", 480'000}, {"6.2", 800'000}};

}  // namespace

std::optional<DeclaredLevel> DeclaredLevel::of(GstElement* encoder) {
  if (!GST_IS_VIDEO_ENCODER(encoder)) return std::nullopt;
  const Owned<GstVideoCodecState, gst_video_codec_state_unref> state(
      gst_video_encoder_get_output_state(GST_VIDEO_ENCODER(encoder)));
  if (!state || state->caps == nullptr) return std::nullopt;
  const GstStructure* fields = gst_caps_get_structure(state->caps, 0);
  const char* name = gst_structure_get_string(fields, "level");
  if (name == nullptr) return std::nullopt;

  double before = 0;
  if (gst_structure_has_name(fields, "video/x-h264")) {
    // The High profile has a quarter more, and the network layer a fifth on top.
    constexpr double kLargestFactor = 1.5;
    for (const auto& [level, kilobits] : kH264Levels) {
      const double most = kBitsPerKilobit * kilobits;
      if (g_str_equal(level, name)) return DeclaredLevel{name, most, before, kLargestFactor};
      before = most;
    }
  } else if (gst_structure_has_name(fields, "video/x-h265")) {
    const bool is_high = g_strcmp0(gst_structure_get_string(fields, "tier"), "high") == 0;
    for (const encode::H265Level& level : encode::kH265Levels) {
      const double most = kBitsPerKilobit * level.main_tier_rate;
      if (g_str_equal(level.name, name)) {
        return is_high ? DeclaredLevel{name, kBitsPerKilobit * level.high_tier_rate, most}
                       : DeclaredLevel{name, most, before};
      }
      before = most;
    }
  }
  return std::nullopt;
}

RateLimits DeclaredLevel::range_around(double rate) const {
  const bool is_for_rate = rate > most_before && most > most_before;
  return {is_for_rate ? std::min(rate, 1.01 * most_factor * most_before) : 0, std::max(most, rate)};
}

}  // namespace cllookahead::control
