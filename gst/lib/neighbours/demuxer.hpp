// Questions about the file that a sink pad's frames come from, which only its demuxer can answer.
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
  /// As behind a queue. Its stream time 0 is then not the one that it has when it reads a file.
  bool is_pushed_transport_stream = false;
};

/// None if there is no demuxer. The container is the nearest one's. The sound may be any one's, as
/// DASH and HLS keep it apart.
std::optional<DemuxerView> view_upstream_demuxer(GstPad* sink_pad);

/// How many video streams the nearest demuxer offers. 0 if there is no demuxer.
int demuxed_video_streams(GstPad* sink_pad);

/// Whether the frames come from an MP4 or MOV file, and `time` lies inside one of them rather than
/// at its start. The time counts as the timestamps do.
bool is_inside_mp4_frame(GstPad* sink_pad, GstClockTime time);

}  // namespace cllookahead
