// The thread that makes OpenCL calls. When a device hangs, its driver may block inside any call,
// even a retain. Such a call cannot be cancelled, so after a time-out the thread is abandoned.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <thread>
#include <vector>

#include "engine/opencl/device.hpp"

namespace cllookahead::opencl {

class Dispatcher;

/// A task names each step here before it begins, which restarts the time-out. `step` must be
/// static. Each method throws DeviceError once the thread is abandoned, which ends the task.
class Watchdog {
 public:
  virtual void begin_work(const char* step) = 0;
  /// For opening, compiling, allocating and freeing, which are slow on a healthy device too.
  virtual void begin_setup(const char* step) = 0;
  /// For work that may include compiling: the longer of the two.
  virtual void begin_work_with_setup(const char* step) = 0;
  /// Sleeps between two polls, for longer the longer the wait has been.
  virtual void pause(std::chrono::nanoseconds waited) const = 0;

 protected:
  ~Watchdog() = default;
};

/// Runs tasks in order. One thread at a time may use it.
class DriverThread {
 public:
  /// It may outlive its caller, so it must own all that it touches.
  using Task = std::function<void(Watchdog&)>;
  /// One that only enqueues or polls. It is called again, at growing intervals, until it returns
  /// true.
  using BriefTask = std::function<bool(Watchdog&)>;

  /// With `busy_wait`, both threads spin for up to 0.7 ms before they sleep: less latency, more
  /// CPU. A `dispatcher` runs the brief tasks, in their order among the others. It must outlive
  /// this, and never be destroyed after a time-out.
  explicit DriverThread(const Timeouts& timeouts, bool busy_wait = false,
                        Dispatcher* dispatcher = nullptr);
  /// Waits for the tasks as `wait` does.
  ~DriverThread();
  DriverThread(const DriverThread&) = delete;
  DriverThread& operator=(const DriverThread&) = delete;

  void post(std::vector<Task> tasks);
  void post_brief(BriefTask task);

  /// Waits for all tasks. If one threw, the rest were skipped, and its exception is thrown here,
  /// once; a failed OpenCL call becomes a DeviceError. If a step overruns its time-out, the thread
  /// is abandoned, and this and every later wait throw DeviceError.
  ///
  /// It returns sooner if `stop_early`, which both threads call, is true between two tasks.
  void wait(std::function<bool()> stop_early = nullptr);

  /// Posts one task, waits, and returns its result.
  template <typename Call>
  auto run(Call call) {
    using Result = std::invoke_result_t<Call, Watchdog&>;
    if constexpr (std::is_void_v<Result>) {
      post({std::move(call)});
      wait();
    } else {
      const auto result = std::make_shared<std::optional<Result>>();
      run([result, call = std::move(call)](Watchdog& watchdog) { *result = call(watchdog); });
      return Result(std::move(**result));
    }
  }

 private:
  class Shared;
  std::shared_ptr<Shared> shared_;
  std::thread thread_;
};

}  // namespace cllookahead::opencl
