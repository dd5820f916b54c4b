#include "gst/lib/neighbours/downstream.hpp"

#include <algorithm>

#include "gst/lib/neighbours/pad_graph.hpp"

namespace cllookahead {
namespace {

bool takes_new_headers(GstPad* sink_pad) {
  const ElementPtr element = element_of(sink_pad);
  return has_class(element.get(), "Decoder") || has_class(element.get(), "Payloader");
}

/// A pad of a muxer or sink, or one that an application has made without an element.
bool is_destination(GstPad* sink_pad) {
  const ElementPtr element = element_of(sink_pad);
  if (!element) return !ObjectPtr<GstObject>(gst_pad_get_parent(sink_pad));
  return !GST_IS_BIN(element.get()) &&
         (has_class(element.get(), "Muxer") || has_class(element.get(), "Sink"));
}

bool takes_codec_data(GstPad* sink_pad) {
  if (const CapsPtr caps{gst_pad_get_current_caps(sink_pad)}) {
    return gst_structure_has_field(gst_caps_get_structure(caps.get(), 0), "codec_data");
  }
  // No frame has come this far yet.
  const CapsPtr accepted(gst_pad_query_caps(sink_pad, nullptr));
  const CapsPtr byte_streams(gst_caps_from_string(
      "video/x-h264, stream-format=byte-stream; video/x-h265, stream-format=byte-stream"));
  return gst_caps_is_any(accepted.get()) ||
         !gst_caps_can_intersect(accepted.get(), byte_streams.get());
}

}  // namespace

// No query tells this, and the encoder's own caps do not: a parser can turn a byte stream into one
// with codec data.
bool headers_are_fixed(GstPad* source_pad) {
  const PadWalk walk(source_pad, sink_pads_after,
                     [](GstPad* pad) { return takes_new_headers(pad) || is_destination(pad); });
  return std::ranges::any_of(walk.ends, [](const PadPtr& pad) {
    return !takes_new_headers(pad.get()) && takes_codec_data(pad.get());
  });
}

}  // namespace cllookahead
