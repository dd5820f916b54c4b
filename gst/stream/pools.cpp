#include "gst/stream/pools.hpp"

#include <gst/video/video.h>

#include <algorithm>

#include "gst/common/pointers.hpp"

namespace cllookahead {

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

}  // namespace cllookahead
