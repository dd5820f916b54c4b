#include "gst/x264/caps.hpp"

#include <gst/pbutils/codec-utils.h>

#include <algorithm>
#include <string>

#include "gst/lib/common/errors.hpp"
#include "gst/lib/encode/caps.hpp"
#include "gst/x264/libx264.hpp"

namespace cllookahead::x264 {

namespace {

struct Format {
  GstVideoFormat id;
  int colour_space;
  int bits;
  int chroma;                  ///< 400, 420, 422 or 444.
  GstVideoFormat layout = id;  ///< In which libx264 is given the samples.
};

constexpr Format kFormats[] = {
    {GST_VIDEO_FORMAT_I420, X264_CSP_I420, 8, 420},
    {GST_VIDEO_FORMAT_YV12, X264_CSP_YV12, 8, 420},
    {GST_VIDEO_FORMAT_NV12, X264_CSP_NV12, 8, 420},
    {GST_VIDEO_FORMAT_NV21, X264_CSP_NV21, 8, 420},
    {GST_VIDEO_FORMAT_Y42B, X264_CSP_I422, 8, 422},
    {GST_VIDEO_FORMAT_NV16, X264_CSP_NV16, 8, 422},
    {GST_VIDEO_FORMAT_Y444, X264_CSP_I444, 8, 444},
    {GST_VIDEO_FORMAT_GRAY8, X264_CSP_I400, 8, 400},
    {GST_VIDEO_FORMAT_I420_10LE, X264_CSP_I420 | X264_CSP_HIGH_DEPTH, 10, 420},
    {GST_VIDEO_FORMAT_I422_10LE, X264_CSP_I422 | X264_CSP_HIGH_DEPTH, 10, 422},
    {GST_VIDEO_FORMAT_Y444_10LE, X264_CSP_I444 | X264_CSP_HIGH_DEPTH, 10, 444},
    {GST_VIDEO_FORMAT_P010_10LE, X264_CSP_I420 | X264_CSP_HIGH_DEPTH, 10, 420,
     GST_VIDEO_FORMAT_I420_10LE},
};

/// The least restrictive first. A profile only sets limits: the stream needs what it uses.
constexpr Profile kProfiles[] = {
    {"high-4:4:4", "high444", 10, 444, true, false},
    {"high-4:2:2", "high422", 10, 422, true, false},
    {"high-10", "high10", 10, 420, true, false},
    {"high", "high", 8, 420, true, false},
    {"main", "main", 8, 420, false, false},
    {"constrained-baseline", "baseline", 8, 420, false, false},
    {"baseline", "baseline", 8, 420, false, false},
    {"high-4:4:4-intra", "high444", 10, 444, true, true},
    {"high-4:2:2-intra", "high422", 10, 422, true, true},
    {"high-10-intra", "high10", 10, 420, true, true},
};

constexpr char kMedia[] = "video/x-h264";

const Format& format_of(const GstVideoInfo& video) {
  return *std::ranges::find(kFormats, GST_VIDEO_INFO_FORMAT(&video), &Format::id);
}

bool carries(const Profile& profile, const Format& format) {
  return format.bits <= profile.max_bits && format.chroma <= profile.max_chroma &&
         (format.chroma != 400 || profile.has_grey);
}

CapsPtr caps_of_formats(const auto& is_wanted) {
  std::vector<GstVideoFormat> formats;
  for (const Format& format : kFormats) {
    if (is_wanted(format)) formats.push_back(format.id);
  }
  return encode::raw_caps(formats, 1);
}

std::vector<int> accepted_levels(const CapsPtr& caps) {
  std::vector<int> levels;
  if (!encode::names(caps, "level")) return levels;
  for (const x264_level_t* level = x264_levels; level->level_idc != 0; ++level) {
    const guint8 sps[] = {0, 0, level->level_idc};
    const char* name = gst_codec_utils_h264_get_level(sps, sizeof sps);
    if (name != nullptr && encode::allows(caps, kMedia, "level", name))
      levels.push_back(level->level_idc);
  }
  if (levels.empty()) {
    throw ElementError(GST_CORE_ERROR_NEGOTIATION, "Downstream asks for an unknown H.264 level.");
  }
  return levels;
}

/// The AVCDecoderConfigurationRecord of ISO/IEC 14496-15, for NAL lengths of four bytes.
BufferPtr decoder_configuration(const ParameterSets& sets, const Format& format) {
  std::vector<uint8_t> record{1, sets.sps[1], sets.sps[2], sets.sps[3], 0xff};
  const auto append = [&](int count_byte, const std::vector<uint8_t>& nal) {
    record.push_back(count_byte);
    record.push_back(nal.size() >> 8);
    record.push_back(nal.size() & 0xff);
    record.insert(record.end(), nal.begin(), nal.end());
  };
  append(0xe1, sets.sps);
  append(0x01, sets.pps);

  constexpr int kHighProfileIdc = 100;
  if (sets.sps[1] >= kHighProfileIdc) {
    const int chroma_format_idc =
        (format.chroma >= 420) + (format.chroma >= 422) + (format.chroma >= 444);
    record.push_back(0xfc | chroma_format_idc);
    record.insert(record.end(), 2, 0xf8 | (format.bits - 8));  // Luma and chroma.
    record.push_back(0);                                       // No SPS extensions.
  }
  return BufferPtr(gst_buffer_new_memdup(record.data(), record.size()));
}

}  // namespace

CapsPtr sink_template_caps() {
  return caps_of_formats([](const Format&) { return true; });
}

CapsPtr source_template_caps() {
  std::vector<const char*> profiles;
  for (const Profile& profile : kProfiles) profiles.push_back(profile.name);
  return encode::coded_caps(kMedia, "avc", 1, profiles);
}

CapsPtr encodable_caps(GstPad* source_pad) {
  const CapsPtr accepted(gst_pad_peer_query_caps(source_pad, nullptr));
  std::vector<Profile> profiles;
  std::ranges::copy_if(kProfiles, std::back_inserter(profiles), [&](const Profile& profile) {
    return encode::allows(accepted, kMedia, "profile", profile.name);
  });
  return caps_of_formats([&](const Format& format) {
    return std::ranges::any_of(profiles,
                               [&](const Profile& profile) { return carries(profile, format); });
  });
}

int colour_space(const GstVideoInfo& video) { return format_of(video).colour_space; }

GstVideoFormat codec_layout(const GstVideoInfo& video) { return format_of(video).layout; }

StreamFormat choose_stream_format(GstPad* source_pad, const GstVideoInfo& video) {
  CapsPtr accepted(gst_pad_peer_query_caps(source_pad, nullptr));
  for (const Profile& profile : kProfiles) {
    if (!carries(profile, format_of(video))) continue;
    const CapsPtr with_profile = encode::narrowed(accepted, kMedia, "profile", profile.name);
    if (gst_caps_is_empty(with_profile.get())) continue;

    const bool avc = encode::asks_for_packed(with_profile, kMedia, "avc");
    return {profile, accepted_levels(with_profile), !avc, std::move(accepted)};
  }
  throw ElementError(GST_CORE_ERROR_NEGOTIATION,
                     std::string("Downstream accepts no H.264 profile that can carry ") +
                         GST_VIDEO_INFO_NAME(&video) + " video.");
}

CapsPtr stream_caps(const StreamFormat& format, const ParameterSets& sets,
                    const GstVideoInfo& video) {
  CapsPtr caps(gst_caps_new_simple(kMedia, "stream-format", G_TYPE_STRING,
                                   format.byte_stream ? "byte-stream" : "avc", "alignment",
                                   G_TYPE_STRING, "au", nullptr));
  gst_codec_utils_h264_caps_set_level_and_profile(caps.get(), &sets.sps[1], sets.sps.size() - 1);

  encode::declare_profile(caps.get(), format.accepted, format.profile.name);
  if (!format.byte_stream) {
    gst_caps_set_simple(caps.get(), "codec_data", GST_TYPE_BUFFER,
                        decoder_configuration(sets, format_of(video)).get(), nullptr);
  }
  return caps;
}

}  // namespace cllookahead::x264
