// Owning pointers for GLib and GStreamer types. Each takes over one reference.
#pragma once

#include <gst/gst.h>

#include <memory>

namespace cllookahead {

template <auto Release>
struct ReleaseWith {
  template <typename T>
  void operator()(T* pointer) const {
    Release(pointer);
  }
};

/// Owns a T that `Release` frees, as in `Owned<cairo_t, cairo_destroy>`.
template <typename T, auto Release>
using Owned = std::unique_ptr<T, ReleaseWith<Release>>;

struct UnrefMiniObject {
  void operator()(void* object) const { gst_mini_object_unref(GST_MINI_OBJECT_CAST(object)); }
};

template <typename T>
using MiniObjectPtr = std::unique_ptr<T, UnrefMiniObject>;
template <typename T>
using ObjectPtr = Owned<T, g_object_unref>;

using BufferPtr = MiniObjectPtr<GstBuffer>;
using CapsPtr = MiniObjectPtr<GstCaps>;
using ContextPtr = MiniObjectPtr<GstContext>;
using EventPtr = MiniObjectPtr<GstEvent>;
using MessagePtr = MiniObjectPtr<GstMessage>;
using QueryPtr = MiniObjectPtr<GstQuery>;
using BytesPtr = Owned<GBytes, g_bytes_unref>;
using ErrorPtr = Owned<GError, g_error_free>;
using StringPtr = Owned<gchar, g_free>;
using StructurePtr = Owned<GstStructure, gst_structure_free>;

/// A new reference to a buffer, event, caps or other mini object.
template <typename T>
MiniObjectPtr<T> share(T* object) {
  return MiniObjectPtr<T>(reinterpret_cast<T*>(gst_mini_object_ref(GST_MINI_OBJECT_CAST(object))));
}

/// An empty GBytes that keeps `storage` alive, to be the owner of a meta's shared arrays.
inline BytesPtr as_owner(const std::shared_ptr<const void>& storage) {
  using Share = std::shared_ptr<const void>;
  return BytesPtr(g_bytes_new_with_free_func(
      nullptr, 0, [](gpointer share) { delete static_cast<Share*>(share); }, new Share(storage)));
}

}  // namespace cllookahead
