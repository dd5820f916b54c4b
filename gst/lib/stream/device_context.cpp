#include "gst/lib/stream/device_context.hpp"

#include "engine/core/errors.hpp"
#include "gst/lib/meta/gstcllookaheadcontext.h"

namespace cllookahead {
namespace {

constexpr const char* kOfferField = "shared-device";

GType offer_type() {
  static const GType type = g_boxed_type_register_static(
      "GstClLookaheadSharedDevice",
      [](gpointer offer) -> gpointer {
        return new OfferedDevice(*static_cast<OfferedDevice*>(offer));
      },
      [](gpointer offer) { delete static_cast<OfferedDevice*>(offer); });
  return type;
}

}  // namespace

ContextPtr make_device_context(const OfferedDevice& offer) {
  const DeviceInfo& info = describe(*offer.device);
  // Not persistent, so that a pipeline lets go of the device when it returns to NULL.
  ContextPtr context(gst_context_new(GST_CL_LOOKAHEAD_CONTEXT_TYPE, FALSE));
  gst_structure_set(gst_context_writable_structure(context.get()), kOfferField, offer_type(),
                    &offer, "cl-context", G_TYPE_POINTER, info.handles.context, "cl-device",
                    G_TYPE_POINTER, info.handles.device, "cl-queue", G_TYPE_POINTER,
                    info.handles.queue, "device-name", G_TYPE_STRING, info.name.c_str(), nullptr);
  return context;
}

OfferedDevice read_device_context(const GstContext* context, const Timeouts& timeouts) {
  const GValue* offer = gst_structure_get_value(gst_context_get_structure(context), kOfferField);
  if (G_VALUE_HOLDS(offer, offer_type()))
    return *static_cast<OfferedDevice*>(g_value_get_boxed(offer));

  _cl_context* cl_context = nullptr;
  _cl_device_id* device = nullptr;
  _cl_command_queue* queue = nullptr;
  if (!gst_cl_lookahead_context_get_handles(context, &cl_context, &device, &queue)) {
    throw DeviceError("the application's GstContext has no pointer in its cl-context field");
  }
  return {adopt_device({cl_context, device, queue}, timeouts), true};
}

}  // namespace cllookahead
