#include "engine/opencl/background_compiler.hpp"

#include <condition_variable>
#include <mutex>
#include <utility>

#include "engine/opencl/driver_thread.hpp"
#include "engine/opencl/shared_device.hpp"

namespace cllookahead {
namespace {

/// A run that is over by then would gain nothing from a warm device either, and need not wait for
/// the compiler at its end.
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
  using opencl::Watch;
  const auto is_at_hand = [device = resources.device, source](Watch& watch) {
    watch.begin_setup("reading the program cache");
    return device->programs().is_at_hand(source);
  };
  if (DriverThread(resources.timeouts).run(is_at_hand)) return {};
  if (done_.valid()) return done_;

  const auto compile = [device = resources.device, source](Watch& watch) {
    watch.begin_setup("compiling the kernels");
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
