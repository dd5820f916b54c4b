#include "gst/lib/neighbours/demuxer.hpp"

#include "gst/lib/neighbours/upstream.hpp"

namespace cllookahead {
namespace {

/// The nearest demuxer's source pad that leads to `sink_pad`, or null.
PadPtr demuxer_pad(GstPad* sink_pad) {
  const PadWalk walk(sink_pad, sink_pads_before);
  for (const PadPtr& pad : walk.passed) {
    PadPtr peer(gst_pad_get_peer(pad.get()));
    if (!peer || GST_IS_PROXY_PAD(peer.get())) continue;
    if (has_class(element_of(peer.get()).get(), "Demux")) return peer;
  }
  return nullptr;
}

}  // namespace

Container container_of(GstElement* demuxer) {
  if (factory_name(demuxer) == "qtdemux") return Container::kQuickTime;
  return factory_name(demuxer) == "matroskademux" ? Container::kMatroska : Container::kOther;
}

std::optional<DemuxerView> view_upstream_demuxer(GstPad* sink_pad) {
  const auto note_audio = [](GstElement*, GstPad* pad, gpointer found) -> gboolean {
    if (g_str_has_prefix(GST_PAD_NAME(pad), "audio")) *static_cast<bool*>(found) = true;
    const CapsPtr caps(gst_pad_get_current_caps(pad));
    const char* type = caps ? gst_structure_get_name(gst_caps_get_structure(caps.get(), 0)) : "";
    if (g_str_has_prefix(type, "audio/")) *static_cast<bool*>(found) = true;
    return TRUE;
  };
  std::optional<DemuxerView> view;
  for (const ElementPtr& element : upstream_elements(sink_pad)) {
    // RTP's demuxers see one session, and the sound has another.
    if (!has_class(element.get(), "Demux") || has_class(element.get(), "RTP")) continue;
    if (!view) {
      const PadPtr input(gst_element_get_static_pad(element.get(), "sink"));
      view = {.container = container_of(element.get()),
              .is_pushed_transport_stream = factory_name(element.get()) == "tsdemux" &&
                                            GST_PAD_MODE(input.get()) == GST_PAD_MODE_PUSH};
    }
    gst_element_foreach_src_pad(element.get(), note_audio, &view->has_audio);
  }
  return view;
}

int demuxed_video_streams(GstPad* sink_pad) {
  const PadPtr pad = demuxer_pad(sink_pad);
  const ElementPtr demuxer = pad ? element_of(pad.get()) : nullptr;
  int streams = 0;
  const auto count = [](GstElement* /*element*/, GstPad* each, gpointer total) -> gboolean {
    *static_cast<int*>(total) += g_str_has_prefix(GST_PAD_NAME(each), "video");
    return TRUE;
  };
  if (demuxer) gst_element_foreach_src_pad(demuxer.get(), count, &streams);
  return streams;
}

// qtdemux converts a time to the position of the frame that holds it, and that to the frame's
// start.
bool is_inside_mp4_frame(GstPad* sink_pad, GstClockTime time) {
  constexpr gint64 kRounding = 10 * GST_NSECOND;
  const PadPtr pad = demuxer_pad(sink_pad);
  if (!pad || factory_name(element_of(pad.get()).get()) != "qtdemux") return false;
  // A frame's own start may have been rounded down into the frame before.
  const auto asked = static_cast<gint64>(time + kRounding / 2);
  gint64 position = 0;
  gint64 start = 0;
  return gst_pad_query_convert(pad.get(), GST_FORMAT_TIME, asked, GST_FORMAT_BYTES, &position) &&
         gst_pad_query_convert(pad.get(), GST_FORMAT_BYTES, position, GST_FORMAT_TIME, &start) &&
         asked - start > kRounding;
}

}  // namespace cllookahead
