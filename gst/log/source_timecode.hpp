// The places where video carries a timecode of its own. Each reader gives none if it finds none.
#pragma once

#include <gst/gst.h>

#include <optional>
#include <string>

#include "gst/log/timecode.hpp"

namespace cllookahead {

/// From GstVideoTimeCodeMeta, as MXF, H.264's SEI, capture cards and timecodestamper give it.
std::optional<SourceTimecode> timecode_of_frame(GstBuffer* frame);
/// From Matroska's TIMECODE tag.
std::optional<SourceTimecode> timecode_in_tags(const GstTagList* tags);
/// That of the first frame that can be decoded from `gop`, which starts with an MPEG-2 GOP header.
std::optional<SourceTimecode> timecode_of_gop(GstBuffer* gop);
/// From the tmcd track of a MOV or MP4 file, which qtdemux skips.
std::optional<SourceTimecode> timecode_of_quicktime_file(const std::string& path);

}  // namespace cllookahead
