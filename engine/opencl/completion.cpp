#include "engine/opencl/completion.hpp"

#include <algorithm>
#include <memory>
#include <utility>

namespace cllookahead::opencl {
namespace {

using Status = std::promise<cl_int>;

/// Some drivers never call back for a failed command, so a long wait also asks now and then.
constexpr std::chrono::milliseconds kPollInterval{100};

void CL_CALLBACK on_complete(cl_event /*event*/, cl_int status, void* promise) noexcept {
  std::unique_ptr<Status>(static_cast<Status*>(promise))->set_value(status);
}

}  // namespace

Completion::Completion(cl::Event event, const char* call) : event_(std::move(event)), call_(call) {
  auto promise = std::make_unique<Status>();
  status_ = promise->get_future();
  event_.setCallback(CL_COMPLETE, on_complete, promise.get());
  std::ignore = promise.release();  // The callback owns it now.
}

bool Completion::wait_for(std::chrono::milliseconds timeout) const {
  const auto deadline = std::chrono::steady_clock::now() + timeout;
  do {
    const bool called_back =
        status_.wait_for(std::min(timeout, kPollInterval)) == std::future_status::ready;
    // PoCL calls back with CL_COMPLETE even for a failed command, so the event has the last word.
    const cl_int status = std::min(called_back ? status_.get() : CL_QUEUED,
                                   event_.getInfo<CL_EVENT_COMMAND_EXECUTION_STATUS>());
    if (status < 0) {
      throw DeviceError(std::string(call_) + " failed on the device with " + describe_code(status));
    }
    if (called_back || status == CL_COMPLETE) return true;
  } while (std::chrono::steady_clock::now() < deadline);
  return false;
}

}  // namespace cllookahead::opencl
