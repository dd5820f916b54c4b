// Questions about where a coded stream goes.
#pragma once

#include <gst/gst.h>

namespace cllookahead {

/// Whether the stream from `source_pad` reaches a muxer or sink that stores its headers once.
bool headers_are_fixed(GstPad* source_pad);

}  // namespace cllookahead
