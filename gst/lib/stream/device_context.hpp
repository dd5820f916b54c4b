// A shared device inside a GstContext.
#pragma once

#include <memory>

#include "engine/opencl/device.hpp"
#include "gst/lib/common/pointers.hpp"

namespace cllookahead {

struct OfferedDevice {
  std::shared_ptr<SharedDevice> device;  ///< Null if there is none.
  bool from_application = false;
};

/// Has the public handles too, so that an application can share an element's device.
ContextPtr make_device_context(const OfferedDevice& offer);

/// The device of a context from `make_device_context`, or else the application's objects, retained.
/// Throws DeviceError if those are unusable.
OfferedDevice read_device_context(const GstContext* context, const Timeouts& timeouts);

}  // namespace cllookahead
