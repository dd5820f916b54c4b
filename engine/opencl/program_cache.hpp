// Builds programs, and keeps their binaries in the user's cache folder.
#pragma once

#include <string>

#include "engine/opencl/api.hpp"

namespace cllookahead::opencl {

/// Anything wrong with the cache only means a rebuild. A DeviceError carries the build log.
cl::Program build_program(const cl::Context& context, const cl::Device& device,
                          const std::string& source, const std::string& options);

/// Whether `build_program` would find it in the cache.
bool is_cached(const cl::Device& device, const std::string& source, const std::string& options);

}  // namespace cllookahead::opencl
