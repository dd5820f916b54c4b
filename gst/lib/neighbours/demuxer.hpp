// What the demuxer upstream shows of its container, for input that cannot be read a second time.
#pragma once

#include <optional>

#include "gst/lib/neighbours/pad_graph.hpp"

namespace cllookahead {

/// Those whose demuxers time a stream in their own way.
enum class Container {
  kOther,
  kQuickTime,  ///< Also MP4. Each stream has its own segment, from its edit list.
  kMatroska,   ///< Stream time 0 moves back when a packet turns up that is earlier than the first.
};

Container container_of(GstElement* demuxer);

struct DemuxerView {
  Container container = Container::kOther;
  bool has_audio = false;
};

/// None if there is no demuxer. The container is the nearest one's. The sound may be any one's, as
/// DASH and HLS keep it apart.
std::optional<DemuxerView> view_upstream_demuxer(GstPad* sink_pad);

}  // namespace cllookahead
