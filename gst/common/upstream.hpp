// Questions about what feeds a pad.
#pragma once

#include <gst/gst.h>

#include <functional>
#include <optional>

namespace cllookahead {

/// Gets a sink pad and the element that feeds it, which is null at the inside of a ghost pad.
using LinkTest = std::function<bool(GstPad* sink_pad, GstElement* feeder)>;

/// Tries each link from `sink_pad` upstream, through bins and along every branch, until one passes.
bool any_upstream(GstPad* sink_pad, const LinkTest& test);

/// Empty if nothing answers the latency query.
std::optional<bool> upstream_is_live(GstPad* sink_pad);

}  // namespace cllookahead
