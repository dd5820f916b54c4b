#include "engine/opencl/shared_device.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "engine/opencl/device_list.hpp"
#include "engine/opencl/driver_thread.hpp"

namespace cllookahead {
namespace {

using opencl::Candidate;
using opencl::DriverThread;
using opencl::Watchdog;

std::string verdict_on(const Candidate& candidate, const Candidate* best) {
  if (&candidate == best) return candidate.label + " is chosen";
  if (!candidate.rejection.empty()) return candidate.label + " " + candidate.rejection;
  return candidate.label + " does not rank above the chosen one";
}

struct Opened {
  std::unique_ptr<SharedDevice> device;
  std::vector<std::string> verdicts;  ///< The caller logs these: an abandoned thread must not.
};

Opened open_best(const DeviceRequest& request) {
  const std::vector<Candidate> candidates = opencl::list_devices(request);
  if (candidates.empty()) throw DeviceError("no OpenCL platform with a device is installed");
  const Candidate* best = best_of(candidates);
  Opened opened;
  for (const Candidate& candidate : candidates)
    opened.verdicts.push_back(verdict_on(candidate, best));
  if (best != nullptr) {
    opened.device =
        std::make_unique<SharedDevice>(cl::Context(best->device), best->device, cl::CommandQueue());
  } else if (!request.gpu_only || !request.selector.empty()) {
    std::string message = request.selector.empty() ? "no OpenCL device is usable; there are:"
                                                   : "no usable OpenCL device matches \"" +
                                                         request.selector + "\"; there are:";
    for (const std::string& verdict : opened.verdicts) message += "\n  " + verdict;
    throw DeviceError(message);
  }
  return opened;
}

Opened adopt(const DeviceHandles& handles) {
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
  if (const std::string reason = opencl::why_unusable(device); !reason.empty()) {
    throw DeviceError("the application's device " + reason);
  }
  return {std::make_unique<SharedDevice>(context, device, queue)};
}

/// Runs `open` on a driver thread, under a time-out. The result's deleter uses such a thread too.
template <typename Open>
std::shared_ptr<SharedDevice> open_with_timeout(const char* step, const Timeouts& timeouts,
                                                const Log& log, Open open) {
  Opened opened = DriverThread(timeouts).run([step, open](Watchdog& watchdog) {
    watchdog.begin_setup(step);
    return open();
  });
  for (const std::string& verdict : opened.verdicts) {
    log(LogLevel::kInfo, "OpenCL device " + verdict);
  }
  if (!opened.device) return nullptr;
  return {opened.device.release(), [timeouts](const SharedDevice* unused) {
            try {
              DriverThread(timeouts).run([unused](Watchdog& watchdog) {
                watchdog.begin_setup("closing the device");
                delete unused;
              });
            } catch (const std::exception&) {
              // Nobody is using it any more, so nobody needs to know.
            }
          }};
}

}  // namespace

SharedDevice::SharedDevice(cl::Context context, cl::Device device, cl::CommandQueue queue)
    : context_(std::move(context)),
      device_(std::move(device)),
      queue_(std::move(queue)),
      info_{device_.getInfo<CL_DEVICE_NAME>(),
            opencl::is_gpu(device_),
            {context_(), device_(), queue_()}},
      memory_bytes_(device_.getInfo<CL_DEVICE_GLOBAL_MEM_SIZE>()),
      is_nvidia_(device_.getInfo<CL_DEVICE_EXTENSIONS>().find("cl_nv_compiler_options") !=
                 std::string::npos),
      // Without -w, some drivers print remarks on the application's standard error.
      programs_(context_, device_,
                std::string("-cl-std=CL1.2 -w") + (is_nvidia_ ? " -DCLLOOKAHEAD_PTX" : "")),
      dispatcher_(info_.is_gpu ? std::make_unique<opencl::Dispatcher>() : nullptr) {}

std::shared_ptr<SharedDevice> open_device(const DeviceRequest& request, const Timeouts& timeouts) {
  return open_with_timeout("opening the device", timeouts, request.log,
                           [request] { return open_best(request); });
}

std::shared_ptr<SharedDevice> adopt_device(const DeviceHandles& handles, const Timeouts& timeouts) {
  if (handles.context == nullptr) throw DeviceError("the application's cl_context is null");
  return open_with_timeout("checking the application's cl_context", timeouts, {},
                           [handles] { return adopt(handles); });
}

const DeviceInfo& describe(const SharedDevice& device) { return device.info(); }

bool satisfies(const SharedDevice& device, const DeviceRequest& request, const Timeouts& timeouts) {
  if (request.selector.empty()) return device.info().is_gpu || !request.gpu_only;
  return DriverThread(timeouts).run(
      [request, handle = device.info().handles.device](Watchdog& watchdog) {
        watchdog.begin_setup("listing the devices");
        return std::ranges::any_of(opencl::list_devices(request), [&](const Candidate& candidate) {
          return candidate.device() == handle && candidate.rejection.empty();
        });
      });
}

}  // namespace cllookahead
