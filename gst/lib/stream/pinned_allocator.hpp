// A GstAllocator for pinned memory.
#pragma once

#include <gst/gst.h>

#include <memory>

#include "engine/opencl/pinned_memory.hpp"
#include "gst/lib/common/pointers.hpp"

namespace cllookahead {

/// Other elements see its memory as system memory. When `memory` runs out it allocates real system
/// memory, so the limit on pinned memory never blocks upstream.
ObjectPtr<GstAllocator> make_pinned_allocator(std::shared_ptr<PinnedMemory> memory);

}  // namespace cllookahead
