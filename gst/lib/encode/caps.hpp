// What the codecs share in reading downstream's caps and making their own.
#pragma once

#include <gst/video/video.h>

#include <vector>

#include "gst/lib/common/pointers.hpp"

namespace cllookahead::encode {

/// Empty caps if there are no formats.
CapsPtr raw_caps(const std::vector<GstVideoFormat>& formats, int shortest_side);
/// Whole frames, as a byte stream or in `packed_format`, which has codec data.
CapsPtr coded_caps(const char* media, const char* packed_format, int shortest_side,
                   const std::vector<const char*>& profiles);

/// The part of `caps` in which `field` is `value`.
CapsPtr narrowed(const CapsPtr& caps, const char* media, const char* field, const char* value);
bool allows(const CapsPtr& caps, const char* media, const char* field, const char* value);
/// Whether the preferred part of `caps`, which are not empty, has `field`.
bool names(const CapsPtr& caps, const char* field);
bool asks_for_packed(const CapsPtr& caps, const char* media, const char* packed_format);

/// Sets "profile" to `asked_for` unless `accepted` allows the one in `caps`: a stream that needs
/// less than the profile asked for still conforms to it.
void declare_profile(GstCaps* caps, const CapsPtr& accepted, const char* asked_for);

/// The chroma_sample_loc_type of H.264 and H.265.
int chroma_location(GstVideoChromaSite site);

}  // namespace cllookahead::encode
