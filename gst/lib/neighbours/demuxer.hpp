// What the demuxer upstream shows of its container, for input that cannot be read a second time.
#pragma once

#include <optional>

#include "gst/lib/neighbours/pad_graph.hpp"

namespace cllookahead {

struct DemuxerView {
  bool has_audio = false;
  /// Whether its segment starts with the video, and not with the earliest of the streams.
  bool has_segment_per_stream = false;
};

/// Of the nearest demuxer, if there is one.
std::optional<DemuxerView> view_upstream_demuxer(GstPad* sink_pad);

}  // namespace cllookahead
