#include "gst/lib/neighbours/demuxer.hpp"

#include "gst/lib/neighbours/upstream.hpp"

namespace cllookahead {

std::optional<DemuxerView> view_upstream_demuxer(GstPad* sink_pad) {
  for (const ElementPtr& element : upstream_elements(sink_pad)) {
    if (GST_IS_BIN(element.get()) || !has_class(element.get(), "Demux")) continue;
    DemuxerView view{.has_segment_per_stream = factory_name(element.get()) == "qtdemux"};
    const auto note_audio = [](GstElement*, GstPad* pad, gpointer found) -> gboolean {
      const CapsPtr caps(gst_pad_get_current_caps(pad));
      const char* type = caps ? gst_structure_get_name(gst_caps_get_structure(caps.get(), 0)) : "";
      if (g_str_has_prefix(type, "audio/")) *static_cast<bool*>(found) = true;
      return TRUE;
    };
    gst_element_foreach_src_pad(element.get(), note_audio, &view.has_audio);
    return view;
  }
  return std::nullopt;
}

}  // namespace cllookahead
