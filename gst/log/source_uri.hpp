// Finds the file that a stream was read from. The result is empty if upstream does not tell.
#pragma once

#include <gst/gst.h>

#include <string>

namespace cllookahead {

/// That of the first source which answers.
std::string upstream_uri(GstPad* sink_pad);

/// That of the source which began the stream with this ID, on whatever branch.
std::string uri_of_stream(GstPad* sink_pad, const char* stream_id);

}  // namespace cllookahead
