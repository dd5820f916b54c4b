// Waiting for a command without spinning, and not for ever.
#pragma once

#include <chrono>
#include <utility>

#include "engine/opencl/api.hpp"

namespace cllookahead::opencl {

/// Sleeps between looks at the event. NVIDIA's clWaitForEvents keeps a core busy and has no
/// time-out, and a pending callback makes its driver spin too, and slows every other call.
class Completion {
 public:
  /// `call` names the command in messages. Its queue must be flushed before the wait.
  Completion(cl::Event event, const char* call) : event_(std::move(event)), call_(call) {}

  /// False if the time ran out. Throws DeviceError if the command failed.
  [[nodiscard]] bool wait_for(std::chrono::milliseconds timeout) const;
  [[nodiscard]] const char* call() const { return call_; }

 private:
  cl::Event event_;
  const char* call_;
};

}  // namespace cllookahead::opencl
