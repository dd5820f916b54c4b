#include "gst/lib/neighbours/demuxer.hpp"

#include "gst/lib/neighbours/upstream.hpp"

namespace cllookahead {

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
    if (!view) view = {.container = container_of(element.get())};
    gst_element_foreach_src_pad(element.get(), note_audio, &view->has_audio);
  }
  return view;
}

}  // namespace cllookahead
