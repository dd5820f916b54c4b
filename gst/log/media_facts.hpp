// What a stream's file and demuxer tell about the media, beyond the frames.
#pragma once

#include <gst/gst.h>

#include <optional>
#include <string>

#include "gst/lib/neighbours/demuxer.hpp"
#include "gst/log/timecode.hpp"

namespace cllookahead {

struct MediaFacts {
  Container container = Container::kOther;
  /// The stream time from which FFmpeg and players count. None if that is the first frame's.
  std::optional<GstClockTimeDiff> start;
  /// Whether an edit list starts within the first frame. GStreamer shows the rest of that frame,
  /// while FFmpeg drops it and shows the second in its place.
  bool clips_first_frame = false;
  bool has_audio = false;
  std::optional<SourceTimecode> timecode;
};

/// The URI for the text of "media", or empty.
std::string uri_of_media(const std::string& media);

/// Call at a stream's first frame. `uri` is what upstream reads, and `media_uri` the file that this
/// stands for. Either may be empty.
MediaFacts find_media_facts(GstPad* sink_pad, const GstSegment& segment, const std::string& uri,
                            const std::string& media_uri);

}  // namespace cllookahead
