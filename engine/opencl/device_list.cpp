#include "engine/opencl/device_list.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cstdio>
#include <optional>
#include <tuple>
#include <utility>

#include "engine/opencl/clover.hpp"

namespace cllookahead::opencl {
namespace {

std::vector<cl::Device> all_devices() {
  load_clover_safely();
  std::vector<cl::Platform> platforms;
  try {
    cl::Platform::get(&platforms);
  } catch (const cl::Error& error) {
    if (error.err() != CL_PLATFORM_NOT_FOUND_KHR) throw;
  }
  std::vector<cl::Device> devices;
  std::exception_ptr fault;
  for (const cl::Platform& platform : platforms) {
    try {
      std::vector<cl::Device> found;
      platform.getDevices(CL_DEVICE_TYPE_ALL, &found);
      devices.insert(devices.end(), found.begin(), found.end());
    } catch (const cl::Error& error) {
      if (error.err() != CL_DEVICE_NOT_FOUND) fault = std::current_exception();
    }
  }
  if (devices.empty() && fault) std::rethrow_exception(fault);
  return devices;
}

bool contains_in_any_case(const std::string& text, const std::string& part) {
  const auto same = [](unsigned char a, unsigned char b) {
    return std::tolower(a) == std::tolower(b);
  };
  return std::search(text.begin(), text.end(), part.begin(), part.end(), same) != text.end();
}

/// A number is an index if there are that many devices, and else part of a name, such as "4090".
std::optional<size_t> index_in(const std::string& selector, size_t devices) {
  size_t index = 0;
  const auto [end, error] =
      std::from_chars(selector.data(), selector.data() + selector.size(), index);
  const bool is_number = error == std::errc() && end == selector.data() + selector.size();
  return is_number && (index < devices || selector.size() < 3) ? std::optional(index)
                                                               : std::nullopt;
}

/// `format` is a sscanf format for the major and minor numbers. Text that does not match is
/// accepted.
bool is_below_1_2(const std::string& version, const char* format) {
  int major = 0;
  int minor = 0;
  return std::sscanf(version.c_str(), format, &major, &minor) == 2 &&
         std::pair(major, minor) < std::pair(1, 2);
}

/// A GPU with memory of its own beats an integrated one, which beats anything else.
std::tuple<bool, bool, cl_uint> rank(const cl::Device& device) {
  cl_bool unified = CL_TRUE;
  device.getInfo(CL_DEVICE_HOST_UNIFIED_MEMORY, &unified);
  return {is_gpu(device), unified == CL_FALSE, device.getInfo<CL_DEVICE_MAX_COMPUTE_UNITS>()};
}

}  // namespace

bool is_gpu(const cl::Device& device) {
  return (device.getInfo<CL_DEVICE_TYPE>() & CL_DEVICE_TYPE_GPU) != 0;
}

std::string why_unusable(const cl::Device& device) {
  const std::string version = device.getInfo<CL_DEVICE_VERSION>();
  if (is_below_1_2(version, "OpenCL %d.%d")) return "has " + version + ", and 1.2 is needed";
  if (device.getInfo<CL_DEVICE_AVAILABLE>() == CL_FALSE) return "is not available";
  if (device.getInfo<CL_DEVICE_COMPILER_AVAILABLE>() == CL_FALSE) return "has no compiler";
  const std::string language = device.getInfo<CL_DEVICE_OPENCL_C_VERSION>();
  if (is_below_1_2(language, "OpenCL C %d.%d")) return "has " + language + ", and 1.2 is needed";
  return {};
}

std::vector<Candidate> list_devices(const DeviceRequest& request) {
  std::vector<cl::Device> devices = all_devices();
  const std::optional<size_t> wanted = index_in(request.selector, devices.size());
  std::vector<Candidate> candidates;
  for (size_t index = 0; index < devices.size(); ++index) {
    const std::string name = devices[index].getInfo<CL_DEVICE_NAME>();
    const bool matches =
        wanted ? index == *wanted
               : request.selector.empty() || contains_in_any_case(name, request.selector);
    std::string rejection = !matches ? "does not match \"" + request.selector + "\""
                            : request.gpu_only && !is_gpu(devices[index])
                                ? "is not a GPU"
                                : why_unusable(devices[index]);
    candidates.push_back(
        {std::move(devices[index]), std::to_string(index) + ": " + name, std::move(rejection)});
  }
  return candidates;
}

const Candidate* best_of(const std::vector<Candidate>& candidates) {
  const Candidate* best = nullptr;
  for (const Candidate& candidate : candidates) {
    if (!candidate.rejection.empty()) continue;
    if (best == nullptr || rank(candidate.device) > rank(best->device)) best = &candidate;
  }
  return best;
}

}  // namespace cllookahead::opencl
