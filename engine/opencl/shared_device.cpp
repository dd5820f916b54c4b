#include "engine/opencl/shared_device.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <utility>
#include <vector>

#include "engine/opencl/program_cache.hpp"

namespace cllookahead {
namespace {

using opencl::checked;

bool is_gpu(const cl::Device& device) {
  return (device.getInfo<CL_DEVICE_TYPE>() & CL_DEVICE_TYPE_GPU) != 0;
}

/// The devices of all platforms. One broken driver does not hide the others: its fault is thrown
/// only if there is no device at all.
std::vector<cl::Device> all_devices() {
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
std::vector<cl::Device> allowed_devices(std::vector<cl::Device> devices,
                                        const DeviceRequest& request) {
  const std::string& selector = request.selector;
  size_t index = 0;
  const auto [end, error] =
      std::from_chars(selector.data(), selector.data() + selector.size(), index);
  const bool is_number = error == std::errc() && end == selector.data() + selector.size();
  if (is_number && (index < devices.size() || selector.size() < 3)) {
    devices = index < devices.size() ? std::vector{devices[index]} : std::vector<cl::Device>();
  } else if (!selector.empty()) {
    std::erase_if(devices, [&](const cl::Device& device) {
      return !contains_in_any_case(device.getInfo<CL_DEVICE_NAME>(), selector);
    });
  }
  if (request.gpu_only) std::erase_if(devices, std::not_fn(is_gpu));
  return devices;
}

/// A GPU with memory of its own beats an integrated one, which beats anything else.
std::tuple<bool, bool, cl_uint> rank(const cl::Device& device) {
  cl_bool unified = CL_TRUE;
  device.getInfo(CL_DEVICE_HOST_UNIFIED_MEMORY, &unified);
  return {is_gpu(device), unified == CL_FALSE, device.getInfo<CL_DEVICE_MAX_COMPUTE_UNITS>()};
}

std::string why_no_device(const std::vector<cl::Device>& devices, const DeviceRequest& request) {
  if (devices.empty()) return "no OpenCL platform with a device is installed";
  std::string message = "no OpenCL device matches \"" + request.selector + "\"; there are:";
  for (size_t i = 0; i < devices.size(); ++i) {
    message += "\n  " + std::to_string(i) + ": " + devices[i].getInfo<CL_DEVICE_NAME>();
  }
  return message;
}

}  // namespace

SharedDevice::SharedDevice(cl::Context context, cl::Device device, cl::CommandQueue queue)
    : context_(std::move(context)),
      device_(std::move(device)),
      queue_(std::move(queue)),
      info_{device_.getInfo<CL_DEVICE_NAME>(), is_gpu(device_), {context_(), device_(), queue_()}} {
}

cl::Program SharedDevice::program(std::string_view source) {
  const std::lock_guard lock(mutex_);
  cl::Program& program = programs_[source.data()];
  if (program() == nullptr) {
    const bool takes_ptx =
        device_.getInfo<CL_DEVICE_EXTENSIONS>().find("cl_nv_compiler_options") != std::string::npos;
    // Without -w, some drivers print remarks on the application's standard error.
    const std::string options = "-cl-std=CL1.2 -w";
    program = opencl::build_program(context_, device_, std::string(source),
                                    takes_ptx ? options + " -DCLLOOKAHEAD_PTX" : options);
  }
  return program;
}

std::shared_ptr<SharedDevice> open_device(const DeviceRequest& request) {
  return checked([&]() -> std::shared_ptr<SharedDevice> {
    const std::vector<cl::Device> devices = all_devices();
    const std::vector<cl::Device> allowed = allowed_devices(devices, request);
    if (allowed.empty()) {
      if (request.gpu_only && request.selector.empty() && !devices.empty()) return nullptr;
      throw DeviceError(why_no_device(devices, request));
    }
    const cl::Device best = std::ranges::max(allowed, {}, rank);
    return std::make_shared<SharedDevice>(cl::Context(best), best, cl::CommandQueue());
  });
}

std::shared_ptr<SharedDevice> adopt_device(const DeviceHandles& handles) {
  if (handles.context == nullptr) throw DeviceError("the application's cl_context is null");
  return checked([&] {
    const cl::Context context(static_cast<cl_context>(handles.context), true);
    const cl::CommandQueue queue(static_cast<cl_command_queue>(handles.queue), true);
    const std::vector<cl::Device> members = context.getInfo<CL_CONTEXT_DEVICES>();
    cl::Device device(static_cast<cl_device_id>(handles.device), true);
    if (device() == nullptr) {
      device = queue() != nullptr ? queue.getInfo<CL_QUEUE_DEVICE>() : members.at(0);
    }
    if (std::ranges::none_of(members,
                             [&](const cl::Device& member) { return member() == device(); })) {
      throw DeviceError("the application's device is not in its cl_context");
    }
    if (queue() != nullptr) {
      if (queue.getInfo<CL_QUEUE_CONTEXT>()() != context() ||
          queue.getInfo<CL_QUEUE_DEVICE>()() != device()) {
        throw DeviceError("the application's command queue is of another context or device");
      }
      if ((queue.getInfo<CL_QUEUE_PROPERTIES>() & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) != 0) {
        throw DeviceError("the application's command queue must be in-order");
      }
    }
    return std::make_shared<SharedDevice>(context, device, queue);
  });
}

const DeviceInfo& describe(const SharedDevice& device) { return device.info(); }

bool satisfies(const SharedDevice& device, const DeviceRequest& request) {
  if (request.selector.empty()) return device.info().is_gpu || !request.gpu_only;
  return checked([&] {
    return std::ranges::any_of(
        allowed_devices(all_devices(), request),
        [&](const cl::Device& allowed) { return allowed() == device.device()(); });
  });
}

std::string opencl::describe_code(cl_int code) {
#define NAMED(name) \
  { name, #name }
  static constexpr std::pair<cl_int, const char*> kNames[] = {
      NAMED(CL_DEVICE_NOT_FOUND),
      NAMED(CL_DEVICE_NOT_AVAILABLE),
      NAMED(CL_COMPILER_NOT_AVAILABLE),
      NAMED(CL_MEM_OBJECT_ALLOCATION_FAILURE),
      NAMED(CL_OUT_OF_RESOURCES),
      NAMED(CL_OUT_OF_HOST_MEMORY),
      NAMED(CL_BUILD_PROGRAM_FAILURE),
      NAMED(CL_MAP_FAILURE),
      NAMED(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST),
      NAMED(CL_INVALID_VALUE),
      NAMED(CL_INVALID_PLATFORM),
      NAMED(CL_INVALID_DEVICE),
      NAMED(CL_INVALID_CONTEXT),
      NAMED(CL_INVALID_COMMAND_QUEUE),
      NAMED(CL_INVALID_MEM_OBJECT),
      NAMED(CL_INVALID_BUILD_OPTIONS),
      NAMED(CL_INVALID_KERNEL_ARGS),
      NAMED(CL_INVALID_WORK_GROUP_SIZE),
      NAMED(CL_INVALID_EVENT),
      NAMED(CL_INVALID_OPERATION),
      NAMED(CL_INVALID_BUFFER_SIZE),
      NAMED(CL_PLATFORM_NOT_FOUND_KHR),
  };
#undef NAMED
  const auto* known = std::ranges::find(kNames, code, &std::pair<cl_int, const char*>::first);
  const std::string name = known != std::end(kNames) ? known->second : "code";
  return name + " (" + std::to_string(code) + ")";
}

}  // namespace cllookahead
