#include "gst/lib/stream/pinned_pool.hpp"

#include <gst/video/video.h>

#include <algorithm>

#include "gst/lib/common/gpu_memory.hpp"
#include "gst/lib/common/subclass.hpp"
#include "gst/lib/stream/pinned_allocator.hpp"

namespace cllookahead {
namespace {

struct PoolState {
  explicit PoolState(GstVideoBufferPool* /*pool*/) {}
  ObjectPtr<GstAllocator> allocator;
};
using PinnedPool = Subclass<GstVideoBufferPool, GstVideoBufferPoolClass, PoolState>;

// Not everyone who takes a pool from the query also passes the query's allocator on to it.
gboolean configure_pool(GstBufferPool* pool, GstStructure* config) {
  GstAllocator* allocator = nullptr;
  GstAllocationParams params;
  gst_buffer_pool_config_get_allocator(config, &allocator, &params);
  if (allocator == nullptr) {
    gst_buffer_pool_config_set_allocator(config, PinnedPool::state_of(pool).allocator.get(),
                                         &params);
  }
  return GST_BUFFER_POOL_CLASS(PinnedPool::parent_class())->set_config(pool, config);
}

void init_pool_class(GstVideoBufferPoolClass* pool_class) {
  pool_class->parent_class.set_config = configure_pool;
  // The default would pin the pool's minimum at once. A short clip needs less, and some decoders
  // start a pool and then take only its allocator.
  pool_class->parent_class.start = [](GstBufferPool*) -> gboolean { return TRUE; };
}

ObjectPtr<GstBufferPool> make_pool(ObjectPtr<GstAllocator> allocator, GstCaps* caps, guint size) {
  static const GType type =
      PinnedPool::define<init_pool_class>(GST_TYPE_VIDEO_BUFFER_POOL, "GstClPinnedPool");
  ObjectPtr<GstBufferPool> pool(GST_BUFFER_POOL(gst_object_ref_sink(g_object_new(type, nullptr))));
  PinnedPool::state_of(pool.get()).allocator = std::move(allocator);
  GstStructure* config = gst_buffer_pool_get_config(pool.get());
  gst_buffer_pool_config_set_params(config, caps, size, 0, 0);
  gst_buffer_pool_set_config(pool.get(), config);
  return pool;
}

/// Whether it is a stock pool with no allocator of its own, as encoders and filters offer.
bool is_ordinary(GstBufferPool* pool) {
  const GType type = G_OBJECT_TYPE(pool);
  const StructurePtr config(gst_buffer_pool_get_config(pool));
  GstAllocator* allocator = nullptr;
  gst_buffer_pool_config_get_allocator(config.get(), &allocator, nullptr);
  return (type == GST_TYPE_VIDEO_BUFFER_POOL || type == GST_TYPE_BUFFER_POOL) &&
         allocator == nullptr;
}

bool names_own_memory(GstQuery* query) {
  for (guint index = 0; index < gst_query_get_n_allocation_pools(query); ++index) {
    GstBufferPool* pool = nullptr;
    gst_query_parse_nth_allocation_pool(query, index, &pool, nullptr, nullptr, nullptr);
    if (const ObjectPtr<GstBufferPool> owned(pool); owned && !is_ordinary(pool)) return true;
  }
  for (guint index = 0; index < gst_query_get_n_allocation_params(query); ++index) {
    GstAllocator* allocator = nullptr;
    gst_query_parse_nth_allocation_param(query, index, &allocator, nullptr);
    if (ObjectPtr<GstAllocator>(allocator)) return true;
  }
  return false;
}

}  // namespace

bool offer_pinned_pool(GstQuery* query, const std::shared_ptr<PinnedMemory>& memory) {
  GstCaps* caps = nullptr;
  gboolean wants_pool = FALSE;
  gst_query_parse_allocation(query, &caps, &wants_pool);
  GstVideoInfo info;
  if (caps == nullptr || !gst_video_info_from_caps(&info, caps) || is_gpu_memory(caps) ||
      GST_VIDEO_INFO_COMP_PSTRIDE(&info, 0) != 1 || names_own_memory(query)) {
    return false;
  }

  ObjectPtr<GstAllocator> allocator = make_pinned_allocator(memory);
  if (gst_query_get_n_allocation_params(query) == 0) {
    gst_query_add_allocation_param(query, allocator.get(), nullptr);
  } else {
    GstAllocationParams params;
    gst_query_parse_nth_allocation_param(query, 0, nullptr, &params);
    gst_query_set_nth_allocation_param(query, 0, allocator.get(), &params);
  }
  if (!wants_pool) return true;

  if (gst_query_get_n_allocation_pools(query) == 0) {
    gst_query_add_allocation_pool(query, nullptr, 0, 0, 0);
  }
  GstBufferPool* downstreams = nullptr;
  guint size = 0;
  guint least = 0;
  guint most = 0;
  gst_query_parse_nth_allocation_pool(query, 0, &downstreams, &size, &least, &most);
  if (ObjectPtr<GstBufferPool>(downstreams)) return true;
  size = std::max<guint>(size, info.size);
  const ObjectPtr<GstBufferPool> pool = make_pool(std::move(allocator), caps, size);
  gst_query_set_nth_allocation_pool(query, 0, pool.get(), size, least, most);
  return true;
}

}  // namespace cllookahead
