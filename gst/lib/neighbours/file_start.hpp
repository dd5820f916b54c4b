// How a local file begins. A pipeline's own demuxer does not tell: it may send the first sound
// after the first picture, and each kind starts its segment at another time.
#pragma once

#include <optional>
#include <string>

#include "gst/lib/neighbours/demuxer.hpp"

namespace cllookahead {

struct FileStart {
  Container container = Container::kOther;
  /// The stream time at which the video's segment starts.
  GstClockTimeDiff segment_time = 0;
  bool has_audio = false;
  /// The stream time of the earliest sound or picture, from which FFmpeg and players count.
  std::optional<GstClockTimeDiff> time;
  /// Whether an edit list starts in the middle of a frame.
  bool clips_first_frame = false;
  /// If the video is MPEG-1 or MPEG-2, its first packet with a GOP header, from that header on.
  BufferPtr first_gop;
};

/// Demuxes the first seconds in a pipeline of its own. None if `path` is not a regular file in a
/// known container.
std::optional<FileStart> read_file_start(const std::string& path);

}  // namespace cllookahead
