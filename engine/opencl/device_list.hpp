// The machine's OpenCL devices, and which of them a request gets. Only a driver thread may ask.
#pragma once

#include <string>
#include <vector>

#include "engine/opencl/api.hpp"
#include "engine/opencl/device.hpp"

namespace cllookahead::opencl {

bool is_gpu(const cl::Device& device);

/// Why the kernels cannot be built or run on it, as in "has no compiler". Empty if they can.
std::string why_unusable(const cl::Device& device);

struct Candidate {
  cl::Device device;
  std::string label;      ///< Its index and name.
  std::string rejection;  ///< Why the request does not allow it. Empty if it does.
};

/// The devices of all platforms. One broken driver does not hide the others: its fault is thrown
/// only if there is no device at all.
std::vector<Candidate> list_devices(const DeviceRequest& request);

/// The best candidate that is not rejected, or null.
const Candidate* best_of(const std::vector<Candidate>& candidates);

}  // namespace cllookahead::opencl
