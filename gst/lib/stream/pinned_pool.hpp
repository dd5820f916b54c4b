// The pool and allocator that let upstream write its frames where the device can read them.
#pragma once

#include <gst/gst.h>

#include <memory>

#include "engine/opencl/pinned_memory.hpp"

namespace cllookahead {

/// Adds them to downstream's answer to an ALLOCATION query, and says whether it did. It does not if
/// downstream has memory of its own, or the luma must be converted anyway. An ordinary pool of
/// downstream's stays, and only the allocator is added.
bool offer_pinned_pool(GstQuery* query, const std::shared_ptr<PinnedMemory>& memory);

}  // namespace cllookahead
