#include "gst/lib/neighbours/pad_graph.hpp"

#include <algorithm>
#include <utility>

#include "gst/lib/common/properties.hpp"

namespace cllookahead {

Pads internal_links(GstPad* pad) {
  Pads links;
  const auto collect = [](GstPad* link, gpointer all) -> gboolean {
    static_cast<Pads*>(all)->emplace_back(GST_PAD_CAST(gst_object_ref(link)));
    return FALSE;  // Go on to the other links.
  };
  gst_pad_forward(pad, collect, &links);
  return links;
}

Pads sink_pads_after(GstPad* pad) {
  Pads next;
  const auto add_peer = [&](GstPad* source_pad) {
    if (GstPad* peer = gst_pad_get_peer(source_pad)) next.emplace_back(peer);
  };
  if (GST_PAD_IS_SRC(pad)) {
    add_peer(pad);
  } else {
    for (const PadPtr& link : internal_links(pad)) add_peer(link.get());
  }
  return next;
}

Pads sink_pads_before(GstPad* sink_pad) {
  const PadPtr peer(gst_pad_get_peer(sink_pad));
  return peer ? internal_links(peer.get()) : Pads();
}

PadWalk::PadWalk(GstPad* start, Step step, std::function<bool(GstPad*)> is_end)
    : is_end_(std::move(is_end)) {
  passed.emplace_back(GST_PAD_CAST(gst_object_ref(start)));
  extend(step);
}

void PadWalk::extend(Step step) {
  size_t visited = 0;
  while (visited < passed.size()) {  // It grows on the way.
    for (PadPtr& pad : step(passed[visited++].get())) {
      if (contains(passed, pad.get()) || contains(ends, pad.get())) continue;
      (is_end_ && is_end_(pad.get()) ? ends : passed).push_back(std::move(pad));
    }
  }
}

bool contains(const Pads& pads, const GstPad* pad) {
  return std::ranges::find(pads, pad, &PadPtr::get) != pads.end();
}

bool is_flushing(GstPad* pad) {
  const ObjectLock lock(pad);
  return GST_PAD_IS_FLUSHING(pad);
}

ElementPtr element_of(GstPad* pad) { return ElementPtr(gst_pad_get_parent_element(pad)); }

std::string_view factory_name(GstElement* element) {
  const GstElementFactory* factory = element ? gst_element_get_factory(element) : nullptr;
  return factory != nullptr ? GST_OBJECT_NAME(factory) : "";
}

bool has_class(GstElement* element, const char* word) {
  const char* words =
      element ? gst_element_get_metadata(element, GST_ELEMENT_METADATA_KLASS) : nullptr;
  return words != nullptr && g_strrstr(words, word) != nullptr;
}

}  // namespace cllookahead
