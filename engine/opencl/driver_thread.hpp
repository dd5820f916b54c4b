// The thread that makes OpenCL calls. When a device hangs, its driver may block inside any call,
// even one that only counts a reference. Such a call cannot be cancelled, so it is left behind.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <thread>
#include <vector>

#include "engine/opencl/device.hpp"

namespace cllookahead::opencl {

/// How a task says what it is about to do, and so how long that may take. `step` must be a
/// constant. Each method throws DeviceError once the thread is left behind, which ends the task.
class Watch {
 public:
  virtual void begin_work(const char* step) = 0;
  /// For opening, compiling, allocating and freeing, which are slow on a healthy device too.
  virtual void begin_setup(const char* step) = 0;
  /// For work that may include compiling: the longer of the two.
  virtual void begin_work_with_setup(const char* step) = 0;
  /// Pauses between two looks at something that has been waited for this long.
  virtual void pause(std::chrono::nanoseconds waited) const = 0;

 protected:
  ~Watch() = default;
};

/// Runs tasks in order. One thread at a time may use it.
class DriverThread {
 public:
  /// It may outlive its caller, so it must own all that it touches.
  using Task = std::function<void(Watch&)>;

  /// If `eager`, both threads stay awake for a moment before they sleep, which spends CPU time to
  /// save that of waking them.
  explicit DriverThread(const Timeouts& timeouts, bool eager = false);
  /// Waits for the tasks as `wait` does.
  ~DriverThread();
  DriverThread(const DriverThread&) = delete;
  DriverThread& operator=(const DriverThread&) = delete;

  void post(std::vector<Task> tasks);

  /// Waits for all tasks. If one threw, the rest were skipped, and its exception is thrown here,
  /// once; a failed OpenCL call becomes a DeviceError. If a step overruns its time-out, the thread
  /// is left behind, and this and every later wait throw DeviceError.
  ///
  /// It returns sooner if `is_enough`, which both threads call, is true between two tasks.
  void wait(std::function<bool()> is_enough = nullptr);

  /// Posts one task, waits, and returns its result.
  template <typename Call>
  auto run(Call call) {
    using Result = std::invoke_result_t<Call, Watch&>;
    if constexpr (std::is_void_v<Result>) {
      post({std::move(call)});
      wait();
    } else {
      const auto result = std::make_shared<std::optional<Result>>();
      run([result, call = std::move(call)](Watch& watch) { *result = call(watch); });
      return Result(std::move(**result));
    }
  }

 private:
  class Shared;
  std::shared_ptr<Shared> shared_;
  std::thread thread_;
};

}  // namespace cllookahead::opencl
