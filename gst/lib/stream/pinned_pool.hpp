// The pool and allocator that let upstream write its frames where the device can read them.
#pragma once

#include <gst/gst.h>

#include <memory>

#include "engine/opencl/pinned_memory.hpp"

namespace cllookahead {

/// Adds both to downstream's answer to an ALLOCATION query. Returns false, and adds nothing, if
/// the caps or downstream name special memory, or the luma must be converted anyway. If downstream
/// offers an ordinary pool, that stays and only the allocator is added.
bool offer_pinned_pool(GstQuery* query, const std::shared_ptr<PinnedMemory>& memory);

}  // namespace cllookahead
