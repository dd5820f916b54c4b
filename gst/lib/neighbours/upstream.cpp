#include "gst/lib/neighbours/upstream.hpp"

#include <algorithm>
#include <array>

namespace cllookahead {
namespace {

/// The source pads of all links upstream.
Pads upstream_source_pads(GstPad* sink_pad) {
  Pads source_pads;
  const PadWalk walk(sink_pad, sink_pads_before);
  for (const PadPtr& pad : walk.passed) {
    if (GstPad* peer = gst_pad_get_peer(pad.get())) source_pads.emplace_back(peer);
  }
  return source_pads;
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

/// `source` is null for a pad without an element.
bool is_file(GstPad* source_pad, GstElement* source) {
  // An application may send its frames in real time whatever it has told its appsrc.
  const GType app_source = g_type_from_name("GstAppSrc");
  if (source != nullptr && g_type_is_a(G_OBJECT_TYPE(source), app_source)) return false;
  return std::ranges::any_of(std::array{GST_FORMAT_BYTES, GST_FORMAT_TIME}, [&](GstFormat format) {
    return can_seek(source_pad, format) || knows_length(source_pad, format);
  });
}

}  // namespace

std::vector<ElementPtr> upstream_elements(GstPad* sink_pad) {
  std::vector<ElementPtr> elements;
  for (const PadPtr& pad : upstream_source_pads(sink_pad)) {
    if (ElementPtr element = element_of(pad.get())) elements.push_back(std::move(element));
  }
  return elements;
}

std::optional<GstClockTime> live_latency(GstPad* sink_pad) {
  const QueryPtr query(gst_query_new_latency());
  gboolean live = FALSE;
  GstClockTime latency = 0;
  if (gst_pad_peer_query(sink_pad, query.get())) {
    gst_query_parse_latency(query.get(), &live, &latency, nullptr);
  }
  return live ? std::optional(latency) : std::nullopt;
}

// The sources are asked themselves, as a demuxer reads a length from the headers even in a pipe.
bool upstream_is_file(GstPad* sink_pad) {
  bool has_file = false;
  for (const PadPtr& pad : upstream_source_pads(sink_pad)) {
    const ElementPtr element = element_of(pad.get());
    if (has_class(element.get(), "Adaptive")) {
      // The playlist of a live HLS or DASH stream is a file too.
      if (!knows_length(pad.get(), GST_FORMAT_TIME)) return false;
    } else if (!GST_IS_PROXY_PAD(pad.get()) && (!element || element->numsinkpads == 0)) {
      if (!is_file(pad.get(), element.get())) return false;
      has_file = true;
    }
  }
  return has_file && !live_latency(sink_pad);
}

std::string upstream_uri(GstPad* sink_pad) {
  const QueryPtr query(gst_query_new_uri());
  gchar* answer = nullptr;
  if (gst_pad_peer_query(sink_pad, query.get())) gst_query_parse_uri(query.get(), &answer);
  const StringPtr uri(answer);
  return uri ? uri.get() : "";
}

// gst_pad_create_stream_id() starts an ID with the checksum of the URI.
std::string uri_of_stream(GstPad* sink_pad, const char* stream_id) {
  const PadWalk walk(sink_pad, sink_pads_before);
  for (const PadPtr& pad : walk.passed) {
    std::string uri = upstream_uri(pad.get());
    const StringPtr checksum(g_compute_checksum_for_string(G_CHECKSUM_SHA256, uri.c_str(), -1));
    if (g_str_has_prefix(stream_id, checksum.get())) return uri;
  }
  return "";
}

}  // namespace cllookahead
