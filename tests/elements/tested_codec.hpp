// The encoder that a run of the encoders' tests is about: $CLLOOKAHEAD_CODEC, or else x264.
#pragma once

#include <string>

#include "tests/elements/support.hpp"

namespace cllookahead::test {

struct TestedCodec {
  bool is_x264;
  std::string element;
  std::string stock;
  std::string media;
  std::string parser;
  std::string decoder;
  std::string packetized;  ///< The stream format that has codec data.
};

inline const TestedCodec& codec() {
  static const TestedCodec tested =
      g_strcmp0(g_getenv("CLLOOKAHEAD_CODEC"), "x265") == 0
          ? TestedCodec{false,       "clx265enc",  "x265enc", "video/x-h265",
                        "h265parse", "avdec_h265", "hvc1"}
          : TestedCodec{true,        "clx264enc",  "x264enc", "video/x-h264",
                        "h264parse", "avdec_h264", "avc"};
  return tested;
}

}  // namespace cllookahead::test
