#include "gst/lib/stream/pinned_pool.hpp"

#include <gst/video/video.h>

#include <algorithm>

#include "gst/lib/stream/pinned_allocator.hpp"

struct GstClPinnedPool {
  GstVideoBufferPool parent;
  GstAllocator* allocator;
};

struct GstClPinnedPoolClass {
  GstVideoBufferPoolClass parent_class;
};

G_DEFINE_TYPE(GstClPinnedPool, gst_cl_pinned_pool, GST_TYPE_VIDEO_BUFFER_POOL)

namespace cllookahead {
namespace {

// Not everyone who takes a pool from the query also passes the query's allocator on to it.
gboolean configure_pool(GstBufferPool* pool, GstStructure* config) {
  GstAllocator* allocator = nullptr;
  GstAllocationParams params;
  gst_buffer_pool_config_get_allocator(config, &allocator, &params);
  if (allocator == nullptr) {
    gst_buffer_pool_config_set_allocator(
        config, reinterpret_cast<GstClPinnedPool*>(pool)->allocator, &params);
  }
  return GST_BUFFER_POOL_CLASS(gst_cl_pinned_pool_parent_class)->set_config(pool, config);
}

// The default would pin the pool's minimum at once. A short clip needs less, and some decoders
// start a pool and then take only its allocator.
gboolean start_pool(GstBufferPool* /*pool*/) { return TRUE; }

void finalize_pool(GObject* object) {
  gst_object_unref(reinterpret_cast<GstClPinnedPool*>(object)->allocator);
  G_OBJECT_CLASS(gst_cl_pinned_pool_parent_class)->finalize(object);
}

ObjectPtr<GstBufferPool> make_pool(GstAllocator* allocator, GstCaps* caps, guint size) {
  auto* made = static_cast<GstClPinnedPool*>(
      gst_object_ref_sink(g_object_new(gst_cl_pinned_pool_get_type(), nullptr)));
  made->allocator = GST_ALLOCATOR(gst_object_ref(allocator));
  ObjectPtr<GstBufferPool> pool(GST_BUFFER_POOL(made));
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
  if (caps == nullptr || !gst_video_info_from_caps(&info, caps) ||
      GST_VIDEO_INFO_COMP_PSTRIDE(&info, 0) != 1 || names_own_memory(query)) {
    return false;
  }

  const ObjectPtr<GstAllocator> allocator = make_pinned_allocator(memory);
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
  gst_query_set_nth_allocation_pool(query, 0, make_pool(allocator.get(), caps, size).get(), size,
                                    least, most);
  return true;
}

}  // namespace cllookahead

static void gst_cl_pinned_pool_class_init(GstClPinnedPoolClass* klass) {
  G_OBJECT_CLASS(klass)->finalize = cllookahead::finalize_pool;
  GST_BUFFER_POOL_CLASS(klass)->set_config = cllookahead::configure_pool;
  GST_BUFFER_POOL_CLASS(klass)->start = cllookahead::start_pool;
}

static void gst_cl_pinned_pool_init(GstClPinnedPool* /*self*/) {}
