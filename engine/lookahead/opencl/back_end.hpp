// The back end on an OpenCL device.
#pragma once

#include <future>
#include <memory>

#include "engine/core/resources.hpp"
#include "engine/lookahead/back_end.hpp"

namespace cllookahead::opencl {

/// It and all calls on it throw DeviceError for any fault of the device.
std::unique_ptr<LookaheadBackEnd> make_lookahead_back_end(const BackEndConfig& config,
                                                          const Resources& resources);

/// Compiles its kernels in the background. Empty if they are built or cached already.
std::shared_future<void> compile_lookahead(const Resources& resources);

}  // namespace cllookahead::opencl
