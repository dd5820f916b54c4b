#include "gst/lib/common/upstream.hpp"

#include <algorithm>
#include <array>

#include "gst/lib/common/element.hpp"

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

bool knows_length(GstPad* source_pad, GstFormat format) {
  gint64 length = 0;
  return gst_pad_query_duration(source_pad, format, &length) && length > 0;
}

bool can_seek(GstPad* source_pad, GstFormat format) {
  const QueryPtr query(gst_query_new_seeking(format));
  gboolean seekable = FALSE;
  if (gst_pad_query(source_pad, query.get())) {
    gst_query_parse_seeking(query.get(), nullptr, &seekable, nullptr, nullptr);
  }
  return seekable;
}

/// `source` is null for a pad of its own.
bool is_file(GstPad* source_pad, GstElement* source) {
  // An application may send its frames in real time whatever it has told its appsrc.
  const GType app_source = g_type_from_name("GstAppSrc");
  if (source != nullptr && g_type_is_a(G_OBJECT_TYPE(source), app_source)) return false;
  return std::ranges::any_of(std::array{GST_FORMAT_BYTES, GST_FORMAT_TIME}, [&](GstFormat format) {
    return can_seek(source_pad, format) || knows_length(source_pad, format);
  });
}

}  // namespace

bool any_upstream(GstPad* sink_pad, const LinkTest& test) {
  UpstreamSearch search{test};
  return search_from(sink_pad, &search) != FALSE;
}

bool upstream_is_live(GstPad* sink_pad) {
  const QueryPtr query(gst_query_new_latency());
  gboolean live = FALSE;
  if (gst_pad_peer_query(sink_pad, query.get())) {
    gst_query_parse_latency(query.get(), &live, nullptr, nullptr);
  }
  return live;
}

// The sources are asked themselves, as a demuxer reads a length from the headers even in a pipe.
bool upstream_is_file(GstPad* sink_pad) {
  bool has_file = false;
  const bool has_stream = any_upstream(sink_pad, [&](GstPad* pad, GstElement* feeder) {
    const ObjectPtr<GstPad> peer(gst_pad_get_peer(pad));
    if (!peer) return false;
    // The playlist of a live HLS or DASH stream is a file too.
    if (has_class(feeder, "Adaptive")) return !knows_length(peer.get(), GST_FORMAT_TIME);
    if (GST_IS_PROXY_PAD(peer.get()) || (feeder != nullptr && feeder->numsinkpads > 0))
      return false;
    has_file = is_file(peer.get(), feeder);
    return !has_file;
  });
  return has_file && !has_stream && !upstream_is_live(sink_pad);
}

}  // namespace cllookahead
