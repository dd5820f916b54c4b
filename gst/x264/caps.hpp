// H.264's formats, profiles and levels in caps.
#pragma once

#include "gst/lib/encode/caps.hpp"

namespace cllookahead::x264 {

extern const encode::CodecFormats kFormats;

/// The level_idc values that downstream accepts; empty for any.
std::vector<int> accepted_levels(const encode::StreamFormat& format);

/// NAL units without a start code or length.
struct ParameterSets {
  std::vector<uint8_t> sps;
  std::vector<uint8_t> pps;
};

CapsPtr stream_caps(const encode::StreamFormat& format, const ParameterSets& sets);

}  // namespace cllookahead::x264
