#include "gst/lib/meta/gstcllookaheadcontext.h"

namespace {

constexpr const char* kContextField = "cl-context";
constexpr const char* kDeviceField = "cl-device";
constexpr const char* kQueueField = "cl-queue";

void* handle_in(const GstStructure* structure, const char* field) {
  const GValue* value = gst_structure_get_value(structure, field);
  if (G_VALUE_HOLDS_POINTER(value)) return g_value_get_pointer(value);
  if (G_VALUE_HOLDS_UINT64(value)) return reinterpret_cast<void*>(g_value_get_uint64(value));
  if (G_VALUE_HOLDS_INT64(value)) return reinterpret_cast<void*>(g_value_get_int64(value));
  return nullptr;
}

template <typename Handle>
void read_handle(const GstStructure* structure, const char* field, Handle** out) {
  if (out != nullptr) *out = static_cast<Handle*>(handle_in(structure, field));
}

}  // namespace

GstContext* gst_cl_lookahead_context_new(_cl_context* cl_context, _cl_device_id* device,
                                         _cl_command_queue* queue) {
  g_return_val_if_fail(cl_context != nullptr, nullptr);
  GstContext* context = gst_context_new(GST_CL_LOOKAHEAD_CONTEXT_TYPE, TRUE);
  gst_structure_set(gst_context_writable_structure(context), kContextField, G_TYPE_POINTER,
                    cl_context, kDeviceField, G_TYPE_POINTER, device, kQueueField, G_TYPE_POINTER,
                    queue, nullptr);
  return context;
}

gboolean gst_cl_lookahead_context_get_handles(const GstContext* context, _cl_context** cl_context,
                                              _cl_device_id** device, _cl_command_queue** queue) {
  g_return_val_if_fail(GST_IS_CONTEXT(context), FALSE);
  if (!gst_context_has_context_type(context, GST_CL_LOOKAHEAD_CONTEXT_TYPE)) return FALSE;
  const GstStructure* structure = gst_context_get_structure(context);
  read_handle(structure, kContextField, cl_context);
  read_handle(structure, kDeviceField, device);
  read_handle(structure, kQueueField, queue);
  return handle_in(structure, kContextField) != nullptr;
}
