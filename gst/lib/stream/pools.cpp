#include "gst/lib/stream/pools.hpp"

#include <gst/video/video.h>

#include <algorithm>

#include "engine/core/host_memory.hpp"
#include "gst/lib/common/element.hpp"
#include "gst/lib/common/errors.hpp"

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
    if (caps != nullptr && gst_video_info_from_caps(&info, caps)) frame_size = info.size;
    gst_query_add_allocation_pool(query, nullptr, frame_size, downstream_least + extra, 0);
  }
  return downstream_least;
}

/// Whether the buffer, or one whose memory it borrows, is from a pool of fewer than `needed`.
bool is_from_smaller_pool(GstBuffer* buffer, guint needed) {
  if (buffer->pool != nullptr) {
    const StructurePtr config(gst_buffer_pool_get_config(buffer->pool));
    guint most = 0;
    gst_buffer_pool_config_get_params(config.get(), nullptr, nullptr, nullptr, &most);
    if (most != 0 && most < needed) return true;
  }
  const GstParentBufferMeta* parent = gst_buffer_get_parent_buffer_meta(buffer);
  return parent != nullptr && parent->buffer != nullptr &&
         is_from_smaller_pool(parent->buffer, needed);
}

/// One more than the delay: upstream must fill a buffer before the oldest can leave.
guint buffers_for(int delay) { return delay + 1; }

}  // namespace

void UpstreamPools::reserve(GstQuery* query, int delay) {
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

BufferPtr UpstreamPools::make_holdable(BufferPtr buffer, std::optional<int> delay) const {
  const guint needed = delay ? buffers_for(*delay) + downstream_buffers_ : G_MAXUINT;
  if (delay == 0 || !is_from_smaller_pool(buffer.get(), needed)) return buffer;
  CL_LOG(element_, "copying a frame, as its pool is too small to hold it");
  BufferPtr copy(gst_buffer_copy_deep(buffer.get()));
  if (!copy) throw ElementError(GST_RESOURCE_ERROR_READ, "A buffer's memory cannot be copied.");
  return copy;
}

}  // namespace cllookahead
