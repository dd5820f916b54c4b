// The formats on both sides of clx265enc, and what downstream's caps ask of the encoder.
#pragma once

#include <gst/video/video.h>

#include "gst/lib/common/pointers.hpp"
#include "gst/x265/levels.hpp"
#include "gst/x265/units.hpp"

namespace cllookahead::x265 {

/// Only the bit depths that libx265 was built for.
CapsPtr sink_template_caps();
CapsPtr source_template_caps();

/// The sink caps that some profile accepted by the peer of `source_pad` can carry.
CapsPtr encodable_caps(GstPad* source_pad);

/// For one of the sink formats, the planar layout that libx265 is given and its X265_CSP value.
GstVideoFormat codec_layout(const GstVideoInfo& video);
int colour_space(const GstVideoInfo& video);

struct StreamFormat {
  const char* profile;  ///< The lowest that downstream accepts for the video.
  bool intra_only = false;
  bool is_still_picture = false;
  LevelChoices levels;
  bool byte_stream = true;
  CapsPtr accepted;
};

/// Throws ElementError if the peer of `source_pad` accepts no stream that can carry `video`.
StreamFormat choose_stream_format(GstPad* source_pad, const GstVideoInfo& video);

/// The H.265 fields of the source caps.
CapsPtr stream_caps(const StreamFormat& format, const ParameterSets& sets,
                    const GstVideoInfo& video);

}  // namespace cllookahead::x265
