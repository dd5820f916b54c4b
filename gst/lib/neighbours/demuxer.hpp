// Questions about the file that a sink pad's frames come from, which only its demuxer can answer.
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

/// How many video streams the nearest demuxer offers. 0 if there is no demuxer.
int demuxed_video_streams(GstPad* sink_pad);

/// Whether the frames come from an MP4 or MOV file, and `time` lies inside one of them rather than
/// at its start. The time counts as the timestamps do.
bool is_inside_mp4_frame(GstPad* sink_pad, GstClockTime time);

}  // namespace cllookahead
