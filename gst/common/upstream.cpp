#include "gst/common/upstream.hpp"

#include "gst/common/pointers.hpp"

namespace cllookahead {
namespace {

struct UpstreamSearch {
  const LinkTest& test;
  int links_left = 4096;  ///< Ends the walk in a pipeline with a loop.
};

gboolean search_from(GstPad* sink_pad, gpointer data) {
  auto& search = *static_cast<UpstreamSearch*>(data);
  const ObjectPtr<GstPad> peer(gst_pad_get_peer(sink_pad));
  if (!peer || --search.links_left < 0) return FALSE;
  const ObjectPtr<GstElement> feeder(gst_pad_get_parent_element(peer.get()));
  return search.test(sink_pad, feeder.get()) || gst_pad_forward(peer.get(), search_from, data);
}

}  // namespace

bool any_upstream(GstPad* sink_pad, const LinkTest& test) {
  UpstreamSearch search{test};
  return search_from(sink_pad, &search) != FALSE;
}

std::optional<bool> upstream_is_live(GstPad* sink_pad) {
  const QueryPtr query(gst_query_new_latency());
  if (!gst_pad_peer_query(sink_pad, query.get())) return std::nullopt;
  gboolean live = FALSE;
  gst_query_parse_latency(query.get(), &live, nullptr, nullptr);
  return live;
}

}  // namespace cllookahead
