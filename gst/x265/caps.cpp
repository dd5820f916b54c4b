#include "gst/x265/caps.hpp"

#include <gst/pbutils/codec-utils.h>

#include <algorithm>
#include <string>

#include "gst/lib/common/errors.hpp"
#include "gst/lib/encode/caps.hpp"

namespace cllookahead::x265 {

namespace {

constexpr char kMedia[] = "video/x-h265";
constexpr int kShortestSide = 16;  ///< One coding tree unit of the smallest kind.

struct Format {
  GstVideoFormat id;
  int colour_space;
  GstVideoFormat layout = id;

  [[nodiscard]] int bits() const { return gst_video_format_get_info(id)->depth[0]; }
};

constexpr Format kFormats[] = {
    {GST_VIDEO_FORMAT_I420, X265_CSP_I420},
    {GST_VIDEO_FORMAT_YV12, X265_CSP_I420, GST_VIDEO_FORMAT_I420},
    {GST_VIDEO_FORMAT_NV12, X265_CSP_I420, GST_VIDEO_FORMAT_I420},
    {GST_VIDEO_FORMAT_NV21, X265_CSP_I420, GST_VIDEO_FORMAT_I420},
    {GST_VIDEO_FORMAT_Y42B, X265_CSP_I422},
    {GST_VIDEO_FORMAT_NV16, X265_CSP_I422, GST_VIDEO_FORMAT_Y42B},
    {GST_VIDEO_FORMAT_Y444, X265_CSP_I444},
    {GST_VIDEO_FORMAT_GRAY8, X265_CSP_I400},
    {GST_VIDEO_FORMAT_I420_10LE, X265_CSP_I420},
    {GST_VIDEO_FORMAT_P010_10LE, X265_CSP_I420, GST_VIDEO_FORMAT_I420_10LE},
    {GST_VIDEO_FORMAT_I422_10LE, X265_CSP_I422},
    {GST_VIDEO_FORMAT_Y444_10LE, X265_CSP_I444},
    {GST_VIDEO_FORMAT_I420_12LE, X265_CSP_I420},
    {GST_VIDEO_FORMAT_I422_12LE, X265_CSP_I422},
    {GST_VIDEO_FORMAT_Y444_12LE, X265_CSP_I444},
};

struct Profile {
  const char* name;
  int max_bits;
  int max_chroma;
  bool has_grey = true;

  [[nodiscard]] bool carries(const Format& format) const {
    return format.bits() <= max_bits && format.colour_space <= max_chroma &&
           (has_grey || format.colour_space != X265_CSP_I400);
  }
};

/// Those with inter prediction first, and then the lowest.
constexpr Profile kProfiles[] = {
    {"monochrome", 8, X265_CSP_I400},
    {"main", 8, X265_CSP_I420, false},
    {"main-10", 10, X265_CSP_I420, false},
    {"main-12", 12, X265_CSP_I420},
    {"main-422-10", 10, X265_CSP_I422},
    {"main-422-12", 12, X265_CSP_I422},
    {"main-444", 8, X265_CSP_I444},
    {"main-444-10", 10, X265_CSP_I444},
    {"main-444-12", 12, X265_CSP_I444},
    {"main-intra", 8, X265_CSP_I420},
    {"main-10-intra", 10, X265_CSP_I420},
    {"main-12-intra", 12, X265_CSP_I420},
    {"main-422-10-intra", 10, X265_CSP_I422},
    {"main-422-12-intra", 12, X265_CSP_I422},
    {"main-444-intra", 8, X265_CSP_I444},
    {"main-444-10-intra", 10, X265_CSP_I444},
    {"main-444-12-intra", 12, X265_CSP_I444},
    {"main-still-picture", 8, X265_CSP_I420, false},
    {"main-444-still-picture", 8, X265_CSP_I444},
};

const Format& format_of(const GstVideoInfo& video) {
  return *std::ranges::find(kFormats, GST_VIDEO_INFO_FORMAT(&video), &Format::id);
}

const Profile* lowest_profile(const CapsPtr& accepted, const Format& format) {
  const Profile* found = std::ranges::find_if(kProfiles, [&](const Profile& profile) {
    return profile.carries(format) && encode::allows(accepted, kMedia, "profile", profile.name);
  });
  return found != std::end(kProfiles) ? found : nullptr;
}

CapsPtr raw_caps_for(const CapsPtr& accepted) {
  std::vector<GstVideoFormat> formats;
  for (const Format& format : kFormats) {
    if (x265_api_get(format.bits()) != nullptr && lowest_profile(accepted, format) != nullptr) {
      formats.push_back(format.id);
    }
  }
  return encode::raw_caps(formats, kShortestSide);
}

LevelChoices accepted_levels(const CapsPtr& caps) {
  LevelChoices choices{{},
                       encode::allows(caps, kMedia, "tier", "main"),
                       encode::allows(caps, kMedia, "tier", "high")};
  if (!encode::names(caps, "level")) return choices;
  for (const Level& level : all_levels()) {
    if (encode::allows(caps, kMedia, "level", level.name)) choices.numbers.push_back(level.number);
  }
  if (choices.numbers.empty()) {
    throw ElementError(GST_CORE_ERROR_NEGOTIATION, "Downstream asks for an unknown H.265 level.");
  }
  return choices;
}

}  // namespace

CapsPtr sink_template_caps() { return raw_caps_for(CapsPtr(gst_caps_new_any())); }

CapsPtr source_template_caps() {
  std::vector<const char*> profiles;
  for (const Profile& profile : kProfiles) profiles.push_back(profile.name);
  return encode::coded_caps(kMedia, "hvc1", kShortestSide, profiles);
}

CapsPtr encodable_caps(GstPad* source_pad) {
  return raw_caps_for(CapsPtr(gst_pad_peer_query_caps(source_pad, nullptr)));
}

GstVideoFormat codec_layout(const GstVideoInfo& video) { return format_of(video).layout; }

int colour_space(const GstVideoInfo& video) { return format_of(video).colour_space; }

StreamFormat choose_stream_format(GstPad* source_pad, const GstVideoInfo& video) {
  CapsPtr accepted(gst_pad_peer_query_caps(source_pad, nullptr));
  const Profile* profile = lowest_profile(accepted, format_of(video));
  if (profile == nullptr) {
    throw ElementError(GST_CORE_ERROR_NEGOTIATION,
                       std::string("Downstream accepts no H.265 profile that can carry ") +
                           GST_VIDEO_INFO_NAME(&video) + " video.");
  }
  const CapsPtr with_profile = encode::narrowed(accepted, kMedia, "profile", profile->name);
  const bool hvc1 = encode::asks_for_packed(with_profile, kMedia, "hvc1");
  const bool is_still = g_str_has_suffix(profile->name, "-still-picture");
  return {profile->name, is_still || g_str_has_suffix(profile->name, "-intra"),
          is_still,      accepted_levels(with_profile),
          !hvc1,         std::move(accepted)};
}

CapsPtr stream_caps(const StreamFormat& format, const ParameterSets& sets,
                    const GstVideoInfo& video) {
  CapsPtr caps(gst_caps_new_simple(kMedia, "stream-format", G_TYPE_STRING,
                                   format.byte_stream ? "byte-stream" : "hvc1", "alignment",
                                   G_TYPE_STRING, "au", nullptr));
  const Bytes declared = sets.profile_tier_level();
  gst_codec_utils_h265_caps_set_level_tier_and_profile(caps.get(), declared.data(),
                                                       declared.size());
  encode::declare_profile(caps.get(), format.accepted, format.profile);
  if (!format.byte_stream) {
    const Bytes record = decoder_configuration(sets, colour_space(video), format_of(video).bits());
    const BufferPtr codec_data(gst_buffer_new_memdup(record.data(), record.size()));
    gst_caps_set_simple(caps.get(), "codec_data", GST_TYPE_BUFFER, codec_data.get(), nullptr);
  }
  return caps;
}

}  // namespace cllookahead::x265
