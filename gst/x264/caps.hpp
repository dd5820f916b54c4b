// The formats on both sides of clx264enc, and what downstream's caps ask of the encoder.
#pragma once

#include <gst/video/video.h>

#include <cstdint>
#include <vector>

#include "gst/lib/common/pointers.hpp"

namespace cllookahead::x264 {

CapsPtr sink_template_caps();
CapsPtr source_template_caps();

/// The sink caps that some profile accepted by the peer of `source_pad` can carry.
CapsPtr encodable_caps(GstPad* source_pad);

/// For one of the sink formats, the layout that libx264 is given and its X264_CSP value.
GstVideoFormat codec_layout(const GstVideoInfo& video);
int colour_space(const GstVideoInfo& video);

struct Profile {
  const char* name;       ///< In caps.
  const char* x264_name;  ///< For x264_param_apply_profile.
  int max_bits;
  int max_chroma;  ///< 420, 422 or 444.
  bool has_grey;
  bool intra_only;

  [[nodiscard]] bool has_fields() const { return !g_str_equal(x264_name, "baseline"); }
};

struct StreamFormat {
  Profile profile;          ///< The richest that downstream accepts.
  std::vector<int> levels;  ///< The level_idc values that it accepts; empty for any.
  bool byte_stream = true;
  CapsPtr accepted;
};

/// Throws ElementError if the peer of `source_pad` accepts no stream that can carry `video`.
StreamFormat choose_stream_format(GstPad* source_pad, const GstVideoInfo& video);

/// NAL units without a start code or length.
struct ParameterSets {
  std::vector<uint8_t> sps;
  std::vector<uint8_t> pps;
};

/// The H.264 fields of the source caps.
CapsPtr stream_caps(const StreamFormat& format, const ParameterSets& sets,
                    const GstVideoInfo& video);

}  // namespace cllookahead::x264
