// One device's context and the programs built on it.
#pragma once

#include <map>
#include <mutex>
#include <string_view>

#include "engine/opencl/api.hpp"
#include "engine/opencl/device.hpp"

namespace cllookahead {

/// Thread-safe. Only a driver thread may make or destroy one, or ask it for a program.
class SharedDevice {
 public:
  /// `queue` is the application's, or null.
  SharedDevice(cl::Context context, cl::Device device, cl::CommandQueue queue);

  [[nodiscard]] const cl::Context& context() const { return context_; }
  [[nodiscard]] const cl::Device& device() const { return device_; }
  [[nodiscard]] const cl::CommandQueue& application_queue() const { return queue_; }
  [[nodiscard]] const DeviceInfo& info() const { return info_; }
  [[nodiscard]] bool is_nvidia() const { return is_nvidia_; }

  /// Built on first use. `source` must be a constant. A DeviceError carries the build log.
  const cl::Program& program(std::string_view source);

 private:
  cl::Context context_;
  cl::Device device_;
  cl::CommandQueue queue_;
  DeviceInfo info_;
  bool is_nvidia_;
  std::mutex mutex_;
  std::map<const char*, cl::Program> programs_;
};

}  // namespace cllookahead
