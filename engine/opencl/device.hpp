// Finding and sharing OpenCL devices, for code that does not include the OpenCL headers.
#pragma once

#include <memory>
#include <string>

#include "engine/core/resources.hpp"

namespace cllookahead {

struct DeviceRequest {
  /// An index into the devices of all platforms, or part of a name in any letter case. Empty picks
  /// the best: a GPU before anything else.
  std::string selector;
  bool gpu_only = false;
  Log log;  ///< Gets a line for each device: that it was chosen, or why not.
};

/// The raw cl_context, cl_device_id and cl_command_queue.
struct DeviceHandles {
  void* context = nullptr;
  void* device = nullptr;  ///< Null picks the queue's device, or else the context's first.
  void* queue = nullptr;   ///< Optional; must be in-order. Kernels then run on it.
};

struct DeviceInfo {
  std::string name;
  bool is_gpu = false;
  DeviceHandles handles;  ///< Borrowed from the device.
};

/// Skips devices below OpenCL 1.2 or without a compiler. Returns null if `gpu_only` is set and no
/// GPU is usable. Any other failure throws DeviceError; if no device will do, its message lists
/// them with the reasons.
std::shared_ptr<SharedDevice> open_device(const DeviceRequest& request, const Timeouts& timeouts);

/// Retains an application's own objects. Throws DeviceError if they are unusable.
std::shared_ptr<SharedDevice> adopt_device(const DeviceHandles& handles, const Timeouts& timeouts);

const DeviceInfo& describe(const SharedDevice& device);

/// Whether `device` is one that `request` allows.
bool satisfies(const SharedDevice& device, const DeviceRequest& request, const Timeouts& timeouts);

}  // namespace cllookahead
