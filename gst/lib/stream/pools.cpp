#include "gst/lib/stream/pools.hpp"

#include <gst/video/video.h>

#include <algorithm>
#include <utility>

#include "engine/core/host_memory.hpp"
#include "gst/lib/common/element.hpp"
#include "gst/lib/common/errors.hpp"
#include "gst/lib/common/gpu_memory.hpp"

namespace cllookahead {
namespace {

/// Returns the minimum that downstream asked for itself.
guint reserve_buffers(GstQuery* query, guint extra) {
  guint downstream_least = 0;
  guint frame_size = 0;
  for (guint index = gst_query_get_n_allocation_pools(query); index-- > 0;) {
    GstBufferPool* offered = nullptr;
    guint least = 0;
    guint most = 0;
    gst_query_parse_nth_allocation_pool(query, index, &offered, &frame_size, &least, &most);
    const ObjectPtr<GstBufferPool> pool(offered);
    downstream_least = std::max(downstream_least, least);
    if (most != 0 && most < least + extra) {
      gst_query_remove_nth_allocation_pool(query, index);
    } else {
      gst_query_set_nth_allocation_pool(query, index, offered, frame_size, least + extra, most);
    }
  }

  if (gst_query_get_n_allocation_pools(query) == 0) {
    GstCaps* caps = nullptr;
    gst_query_parse_allocation(query, &caps, nullptr);
    GstVideoInfo info;
    if (caps != nullptr && read_video_info(caps, info)) frame_size = info.size;
    gst_query_add_allocation_pool(query, nullptr, frame_size, downstream_least + extra, 0);
  }
  return downstream_least;
}

/// The least limit of the pools that the buffer, or any whose memory it borrows, is from.
guint pool_limit_of(GstBuffer* buffer) {
  guint most = 0;
  if (buffer->pool != nullptr) {
    const StructurePtr config(gst_buffer_pool_get_config(buffer->pool));
    gst_buffer_pool_config_get_params(config.get(), nullptr, nullptr, nullptr, &most);
  }
  if (most == 0) most = G_MAXUINT;
  gpointer state = nullptr;
  while (GstMeta* meta =
             gst_buffer_iterate_meta_filtered(buffer, &state, GST_PARENT_BUFFER_META_API_TYPE)) {
    GstBuffer* parent = reinterpret_cast<GstParentBufferMeta*>(meta)->buffer;
    if (parent != nullptr) most = std::min(most, pool_limit_of(parent));
  }
  return most;
}

/// An allocator that cannot copy its memory, as that of DMABuf, gives system memory.
bool has_same_memory(GstBuffer* copy, GstBuffer* buffer) {
  if (gst_buffer_n_memory(copy) != gst_buffer_n_memory(buffer)) return false;
  for (guint index = 0; index < gst_buffer_n_memory(buffer); ++index) {
    const char* kind = gst_buffer_peek_memory(buffer, index)->allocator->mem_type;
    if (!gst_memory_is_type(gst_buffer_peek_memory(copy, index), kind)) return false;
  }
  return true;
}

/// One more than the delay: upstream must fill a buffer before the oldest can leave.
guint buffers_for(int delay) { return delay + 1; }

}  // namespace

void UpstreamPools::reserve(GstQuery* query, int delay) {
  limit_ = {};
  if (delay == 0) return;
  downstream_buffers_ = reserve_buffers(query, buffers_for(delay));
  CL_DEBUG(element_, "asking upstream for %u buffers, beside downstream's %u", buffers_for(delay),
           downstream_buffers_);
}

void UpstreamPools::require_memory(int delay, size_t frame_bytes) {
  const size_t bytes = delay * frame_bytes;
  require_host_memory(bytes);
  if (bytes > most_bytes_) require_address_space(bytes - most_bytes_);
  most_bytes_ = std::max(most_bytes_, bytes);
}

BufferPtr UpstreamPools::copy_if_scarce(GstBuffer* buffer, std::optional<int> delay, bool on_gpu) {
  // A source that merely paused would hardly go on just as it gets its surfaces back.
  constexpr std::chrono::milliseconds kAtOnce(500);
  if (const auto freed = std::exchange(limit_.freed, {});
      freed && Clock::now() < *freed + kAtOnce) {
    CL_INFO(element_, "upstream can spare only %d surfaces", limit_.stalled_at);
    limit_.buffers = limit_.stalled_at;
  }
  if (delay == 0) return nullptr;
  const guint buffers = std::min(pool_limit_of(buffer), limit_.buffers);
  if (buffers >= (delay ? buffers_for(*delay) + downstream_buffers_ : G_MAXUINT)) return nullptr;

  BufferPtr copy = on_gpu ? copy_on_gpu(buffer) : BufferPtr(gst_buffer_copy_deep(buffer));
  if (copy) {
    CL_LOG(element_, "copying a frame, as its pool is too small to hold it");
  } else if (on_gpu) {
    const gint64 spare = gint64{buffers} - buffers_for(0) - downstream_buffers_;
    limit_.most_held = static_cast<int>(std::clamp<gint64>(spare, 0, limit_.most_held));
  } else {
    throw ElementError(GST_RESOURCE_ERROR_READ, "A buffer's memory cannot be copied.");
  }
  return copy;
}

BufferPtr UpstreamPools::copy_on_gpu(GstBuffer* buffer) {
  if (!limit_.can_copy) return nullptr;
  BufferPtr copy(gst_buffer_copy_deep(buffer));
  limit_.can_copy = copy && has_same_memory(copy.get(), buffer);
  return limit_.can_copy ? std::move(copy) : nullptr;
}

void UpstreamPools::note_stall(int surfaces) {
  if (std::exchange(limit_.stalled_at, surfaces) == surfaces) limit_.freed = Clock::now();
}

}  // namespace cllookahead
