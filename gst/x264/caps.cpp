#include "gst/x264/caps.hpp"

#include <gst/pbutils/codec-utils.h>

#include "gst/x264/libx264.hpp"

namespace cllookahead::x264 {

namespace {

using namespace encode;

constexpr RawFormat kRawFormats[] = {
    {GST_VIDEO_FORMAT_I420, X264_CSP_I420},
    {GST_VIDEO_FORMAT_YV12, X264_CSP_YV12},
    {GST_VIDEO_FORMAT_NV12, X264_CSP_NV12},
    {GST_VIDEO_FORMAT_NV21, X264_CSP_NV21},
    {GST_VIDEO_FORMAT_Y42B, X264_CSP_I422},
    {GST_VIDEO_FORMAT_NV16, X264_CSP_NV16},
    {GST_VIDEO_FORMAT_Y444, X264_CSP_I444},
    {GST_VIDEO_FORMAT_GRAY8, X264_CSP_I400},
    {GST_VIDEO_FORMAT_I420_10LE, X264_CSP_I420 | X264_CSP_HIGH_DEPTH},
    {GST_VIDEO_FORMAT_I422_10LE, X264_CSP_I422 | X264_CSP_HIGH_DEPTH},
    {GST_VIDEO_FORMAT_Y444_10LE, X264_CSP_I444 | X264_CSP_HIGH_DEPTH},
    {GST_VIDEO_FORMAT_P010_10LE, X264_CSP_I420 | X264_CSP_HIGH_DEPTH, GST_VIDEO_FORMAT_I420_10LE},
};

/// The least restrictive first. A profile only sets limits: the stream needs what it uses.
constexpr Profile kProfiles[] = {
    {"high-4:4:4", 10, kChroma444, true, "high444"},
    {"high-4:2:2", 10, kChroma422, true, "high422"},
    {"high-10", 10, kChroma420, true, "high10"},
    {"high", 8, kChroma420, true, "high"},
    {"main", 8, kChroma420, false, "main"},
    {"constrained-baseline", 8, kChroma420, false, "baseline"},
    {"baseline", 8, kChroma420, false, "baseline"},
    {"high-4:4:4-intra", 10, kChroma444, true, "high444"},
    {"high-4:2:2-intra", 10, kChroma422, true, "high422"},
    {"high-10-intra", 10, kChroma420, true, "high10"},
};

/// The AVCDecoderConfigurationRecord of ISO/IEC 14496-15, for NAL lengths of four bytes.
std::vector<uint8_t> decoder_configuration(const ParameterSets& sets,
                                           const GstVideoFormatInfo& format) {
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
    record.push_back(0xfc | chroma_of(format));
    record.insert(record.end(), 2, 0xf8 | (format.depth[0] - 8));  // Luma and chroma.
    record.push_back(0);                                           // No SPS extensions.
  }
  return record;
}

}  // namespace

const CodecFormats kFormats = {"H.264", "video/x-h264", "avc", 1, kRawFormats, kProfiles};

std::vector<int> accepted_levels(const StreamFormat& format) {
  std::vector<std::pair<const char*, int>> levels;
  for (const x264_level_t* level = x264_levels; level->level_idc != 0; ++level) {
    const guint8 sps[] = {0, 0, level->level_idc};
    levels.emplace_back(gst_codec_utils_h264_get_level(sps, sizeof sps), level->level_idc);
  }
  return kFormats.accepted_levels(format, levels);
}

CapsPtr stream_caps(const StreamFormat& format, const ParameterSets& sets) {
  return kFormats.stream_caps(
      format, decoder_configuration(sets, *gst_video_format_get_info(format.raw.id)),
      gst_codec_utils_h264_caps_set_level_and_profile, std::span(sets.sps).subspan(1));
}

}  // namespace cllookahead::x264
