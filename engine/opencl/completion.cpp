#include "engine/opencl/completion.hpp"

#include <algorithm>
#include <thread>

namespace cllookahead::opencl {

// Each sleep is an eighth of the wait so far, which bounds both the lateness and the wake-ups.
bool Completion::wait_for(std::chrono::milliseconds timeout) const {
  using Clock = std::chrono::steady_clock;
  constexpr Clock::duration kShortestSleep = std::chrono::microseconds(30);
  constexpr Clock::duration kLongestSleep = std::chrono::milliseconds(5);
  for (const Clock::time_point start = Clock::now();;) {
    const Clock::duration waited = Clock::now() - start;
    const cl_int status = event_.getInfo<CL_EVENT_COMMAND_EXECUTION_STATUS>();
    if (status < 0) {
      throw DeviceError(std::string(call_) + " failed on the device with " + describe_code(status));
    }
    if (status == CL_COMPLETE) return true;
    if (waited >= timeout) return false;
    std::this_thread::sleep_for(std::clamp(waited / 8, kShortestSleep, kLongestSleep));
  }
}

}  // namespace cllookahead::opencl
