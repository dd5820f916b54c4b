#include "engine/opencl/background_compiler.hpp"

#include <condition_variable>
#include <mutex>
#include <utility>

#include "engine/opencl/driver_thread.hpp"
#include "engine/opencl/shared_device.hpp"

namespace cllookahead {
namespace {

/// Compiling starts after this delay. A shorter run would gain nothing from the device, and so does
/// not have to wait for the compiler when it ends.
constexpr std::chrono::seconds kWaitBeforeCompiling(1);

/// Whether the time passed with no request to stop.
bool sleep_unless_stopped(std::chrono::seconds time, const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  return !std::condition_variable_any().wait_for(lock, stop, time,
                                                 [&] { return stop.stop_requested(); });
}

}  // namespace

std::shared_future<void> BackgroundCompiler::prepare(std::string_view source,
                                                     const Resources& resources) {
  using opencl::DriverThread;
  using opencl::Watchdog;
  const auto is_built_or_cached = [device = resources.device, source](Watchdog& watchdog) {
    watchdog.begin_setup("reading the program cache");
    return device->programs().is_built_or_cached(source);
  };
  if (DriverThread(resources.timeouts).run(is_built_or_cached)) return {};
  if (done_.valid()) return done_;

  const auto compile = [device = resources.device, source](Watchdog& watchdog) {
    watchdog.begin_setup("compiling the kernels");
    device->programs().get(source);
  };
  std::packaged_task<void(std::stop_token)> task(
      [compile, timeouts = resources.timeouts](const std::stop_token& stop) {
        if (sleep_unless_stopped(kWaitBeforeCompiling, stop)) DriverThread(timeouts).run(compile);
      });
  done_ = task.get_future();
  thread_ = std::jthread(std::move(task));
  return done_;
}

}  // namespace cllookahead
