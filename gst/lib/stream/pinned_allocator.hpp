// GStreamer's face of pinned memory.
#pragma once

#include <gst/gst.h>

#include <memory>

#include "engine/opencl/pinned_memory.hpp"
#include "gst/lib/common/pointers.hpp"

namespace cllookahead {

/// To everyone else its memory is ordinary system memory, and once `memory` gives no more it is
/// just that. So the bound on pinned memory never makes anyone wait for a buffer.
ObjectPtr<GstAllocator> make_pinned_allocator(std::shared_ptr<PinnedMemory> memory);

}  // namespace cllookahead
