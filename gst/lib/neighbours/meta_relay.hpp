// Takes the metas that describe a picture past the GPU filters that would drop them.
#pragma once

#include <gst/gst.h>

namespace cllookahead {

/// Most GPU uploaders, converters and scalers drop a meta that depends on the picture's size or
/// orientation. Without those tags it would also survive crops and flips, and then be wrong.
///
/// So each such filter downstream of `source_pad` gets a pair of probes, once and for its lifetime,
/// which do what videoscale does. Call it again when the pipeline has changed.
void relay_metas_downstream(GstPad* source_pad);

}  // namespace cllookahead
