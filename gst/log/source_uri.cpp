#include "gst/log/source_uri.hpp"

#include "gst/lib/common/pointers.hpp"
#include "gst/lib/common/upstream.hpp"

namespace cllookahead {

std::string upstream_uri(GstPad* sink_pad) {
  const QueryPtr query(gst_query_new_uri());
  gchar* answer = nullptr;
  if (gst_pad_peer_query(sink_pad, query.get())) gst_query_parse_uri(query.get(), &answer);
  const StringPtr uri(answer);
  return uri ? uri.get() : "";
}

// gst_pad_create_stream_id() starts an ID with the checksum of the URI.
std::string uri_of_stream(GstPad* sink_pad, const char* stream_id) {
  std::string uri;
  const bool found = any_upstream(sink_pad, [&](GstPad* pad, GstElement* /*feeder*/) {
    uri = upstream_uri(pad);
    const StringPtr checksum(g_compute_checksum_for_string(G_CHECKSUM_SHA256, uri.c_str(), -1));
    return g_str_has_prefix(stream_id, checksum.get()) != FALSE;
  });
  return found ? uri : "";
}

}  // namespace cllookahead
