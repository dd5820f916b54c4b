// One device's context and the programs built on it.
#pragma once

#include <atomic>
#include <memory>

#include "engine/opencl/api.hpp"
#include "engine/opencl/device.hpp"
#include "engine/opencl/dispatcher.hpp"
#include "engine/opencl/program_cache.hpp"

namespace cllookahead {

/// Thread-safe. Only a driver thread may make or destroy one.
class SharedDevice {
 public:
  /// `queue` is the application's, or null.
  SharedDevice(cl::Context context, cl::Device device, cl::CommandQueue queue);

  [[nodiscard]] const cl::Context& context() const { return context_; }
  [[nodiscard]] const cl::Device& device() const { return device_; }
  [[nodiscard]] const cl::CommandQueue& application_queue() const { return queue_; }
  [[nodiscard]] const DeviceInfo& info() const { return info_; }
  [[nodiscard]] size_t memory_bytes() const { return memory_bytes_; }
  [[nodiscard]] bool is_nvidia() const { return is_nvidia_; }
  [[nodiscard]] opencl::ProgramCache& programs() { return programs_; }

  /// Null unless it is a GPU, since a driver for a CPU may do the work itself within a call.
  [[nodiscard]] opencl::Dispatcher* dispatcher() const { return dispatcher_.get(); }

  /// Whether a session failed to close on it. Optional work, such as pinning, is then skipped.
  [[nodiscard]] bool is_lost() const { return is_lost_; }
  void mark_lost() { is_lost_ = true; }

 private:
  cl::Context context_;
  cl::Device device_;
  cl::CommandQueue queue_;
  DeviceInfo info_;
  size_t memory_bytes_;
  bool is_nvidia_;
  std::atomic<bool> is_lost_ = false;
  opencl::ProgramCache programs_;
  std::unique_ptr<opencl::Dispatcher> dispatcher_;
};

}  // namespace cllookahead
