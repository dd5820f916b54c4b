// Waiting for a command without spinning, and not for ever.
#pragma once

#include <chrono>
#include <future>

#include "engine/opencl/api.hpp"

namespace cllookahead::opencl {

/// NVIDIA's clWaitForEvents keeps a core busy and has no time-out, so this sleeps until a callback.
class Completion {
 public:
  /// `call` names the command in messages. Its queue must be flushed before the wait.
  Completion(cl::Event event, const char* call);

  /// False if the time ran out. Throws DeviceError if the command failed.
  [[nodiscard]] bool wait_for(std::chrono::milliseconds timeout) const;
  [[nodiscard]] const cl::Event& event() const { return event_; }
  [[nodiscard]] const char* call() const { return call_; }

 private:
  cl::Event event_;
  const char* call_;
  std::shared_future<cl_int> status_;
};

}  // namespace cllookahead::opencl
