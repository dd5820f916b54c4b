// Questions about what feeds a pad.
#pragma once

#include <gst/gst.h>

#include <functional>

namespace cllookahead {

/// Gets a sink pad and the element that feeds it, which is null at the inside of a ghost pad.
using LinkTest = std::function<bool(GstPad* sink_pad, GstElement* feeder)>;

/// Tries each link from `sink_pad` upstream, through bins and along every branch, until one passes.
bool any_upstream(GstPad* sink_pad, const LinkTest& test);

/// Whether the latency query says so.
bool upstream_is_live(GstPad* sink_pad);

/// Whether every source is known to be a file, because it can seek or knows its length. Nobody
/// waits for such frames as they come. A pipe, a socket and an appsrc are no files.
bool upstream_is_file(GstPad* sink_pad);

}  // namespace cllookahead
