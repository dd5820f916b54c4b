// Questions about what feeds a sink pad.
#pragma once

#include <optional>
#include <string>

#include "gst/lib/neighbours/pad_graph.hpp"

namespace cllookahead {

/// All of them, on every branch, with the bins that they are in.
std::vector<ElementPtr> upstream_elements(GstPad* sink_pad);

/// The minimum latency, if the latency query says that upstream is live.
std::optional<GstClockTime> live_latency(GstPad* sink_pad);

/// Whether every source is known to be a file, because it can seek or knows its length. Nobody
/// waits for such frames as they come. A pipe, a socket and an appsrc are not files.
bool upstream_is_file(GstPad* sink_pad);

/// The URI of the first source that answers, or empty.
std::string upstream_uri(GstPad* sink_pad);
/// The URI of the source that began the stream with this ID, on whatever branch, or empty.
std::string uri_of_stream(GstPad* sink_pad, const char* stream_id);

}  // namespace cllookahead
