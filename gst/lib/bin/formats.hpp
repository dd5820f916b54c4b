// The raw video that a bin takes, and what it converts it to.
#pragma once

#include "gst/lib/bin/stock.hpp"

namespace cllookahead::bin {

CapsPtr sink_template_caps();

/// What the bin takes while `encoder` is linked as it is. The formats that the stock element would
/// take come first, so that a source with a choice makes the same one.
CapsPtr acceptable_caps(const Stock& stock, GstElement* encoder, GstPad* source_pad);

/// The format that loses least of `input`, among those whose profile the peer of `source_pad`
/// accepts. RGB counts as 4:2:0. Throws ElementError if there is none.
GstVideoFormat choose_format(const Stock& stock, const GstVideoFormatInfo& input,
                             GstElement* encoder, GstPad* source_pad);

/// For a recording in the format `coded`, whose headers are stored. MP4 takes no other bit depth,
/// and the chroma format changes only where the stock element's would.
GstVideoFormat format_for_fixed_headers(const Stock& stock, const GstVideoFormatInfo& coded,
                                        const GstVideoFormatInfo& input, GstVideoFormat wanted);

}  // namespace cllookahead::bin
