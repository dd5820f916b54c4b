// Motion estimation on an OpenCL device.
#pragma once

#include <future>
#include <memory>

#include "engine/core/resources.hpp"
#include "engine/motion/back_end.hpp"

namespace cllookahead::opencl {

/// At most `capacity` frames may be added whose tasks are not finished. Any fault of the device is
/// thrown as DeviceError.
std::unique_ptr<motion::BackEnd> make_motion_back_end(const motion::Layout& layout,
                                                      const Resources& resources, int capacity);

/// Compiles its kernels in the background. Empty if they are built or cached already.
std::shared_future<void> compile_motion(const Resources& resources);

}  // namespace cllookahead::opencl
