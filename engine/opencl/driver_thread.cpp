#include "engine/opencl/driver_thread.hpp"

#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <csignal>
#include <deque>
#include <exception>
#include <iterator>
#include <mutex>
#include <string>
#include <utility>

#include "engine/opencl/api.hpp"

namespace cllookahead::opencl {

namespace {

using std::chrono::microseconds;

// How long a thread spins with `busy_wait`. Waking one takes 50 to 100 us in a virtual machine.
constexpr microseconds kSpinForTasks{700};    ///< To enqueue and run one frame's analysis.
constexpr microseconds kSpinForCaller{150};   ///< To plan one frame.
constexpr microseconds kSpinForCommand{100};  ///< To export one frame's results.

/// Drivers built on LLVM give the thread that starts them another signal stack. AddressSanitizer
/// aborts an application if such a thread ends without its first one.
class SignalStackKeeper {
 public:
  SignalStackKeeper() { sigaltstack(nullptr, &original_); }
  ~SignalStackKeeper() { sigaltstack(&original_, nullptr); }
  SignalStackKeeper(const SignalStackKeeper&) = delete;
  SignalStackKeeper& operator=(const SignalStackKeeper&) = delete;

 private:
  stack_t original_{};
};

}  // namespace

/// The state of both threads. An abandoned driver thread keeps it alive.
class DriverThread::Shared final : public Watchdog {
 public:
  Shared(const Timeouts& timeouts, bool busy_wait) : timeouts_(timeouts), busy_wait_(busy_wait) {}

  void begin_work(const char* step) override { begin({step, timeouts_.work, "device-timeout"}); }
  void begin_setup(const char* step) override { begin({step, timeouts_.setup, "setup-timeout"}); }
  void begin_work_with_setup(const char* step) override {
    timeouts_.setup > timeouts_.work ? begin_setup(step) : begin_work(step);
  }

  // Sleeping for an eighth of the wait so far bounds both the lateness and the number of wake-ups.
  void pause(std::chrono::nanoseconds waited) const override {
    constexpr std::chrono::nanoseconds kShortestSleep = microseconds(30);
    constexpr std::chrono::nanoseconds kLongestSleep = std::chrono::milliseconds(5);
    if (busy_wait_ && waited < kSpinForCommand) return;
    std::this_thread::sleep_for(std::clamp(waited / 8, kShortestSleep, kLongestSleep));
    const std::lock_guard lock(mutex_);
    if (abandoned_) throw_timed_out();
  }

  void post(std::vector<Task> tasks) {
    {
      const std::lock_guard lock(mutex_);
      if (abandoned_) return;
      unfinished_ += tasks.size();
      std::ranges::move(tasks, std::back_inserter(tasks_));
    }
    has_task_.notify_one();
  }

  void wait(std::function<bool()> stop_early) {
    spin(kSpinForTasks, [&] { return unfinished_ == 0; });
    std::unique_lock lock(mutex_);
    stop_early_ = std::move(stop_early);
    await_tasks(lock);
    stop_early_ = nullptr;
    if (abandoned_) throw_timed_out();
    if (error_ && unfinished_ == 0) std::rethrow_exception(std::exchange(error_, nullptr));
  }

  /// Whether the thread will end.
  bool close() {
    std::unique_lock lock(mutex_);
    await_tasks(lock);
    closed_ = true;
    has_task_.notify_one();
    return !abandoned_;
  }

  void serve() {
    pthread_setname_np(pthread_self(), "cl-driver");
    const SignalStackKeeper signal_stack;
    std::unique_lock lock(mutex_);
    for (;;) {
      has_task_.wait(lock, [&] { return !tasks_.empty() || closed_; });
      if (closed_ || abandoned_) return;
      Task task = std::move(tasks_.front());
      tasks_.pop_front();
      std::exception_ptr error = error_;
      lock.unlock();
      if (!error) error = attempt(task);
      task = nullptr;  // Outside the lock, as destructors of its captures may call the driver.
      lock.lock();
      error_ = std::move(error);
      --unfinished_;
      if (ends_the_wait()) all_done_.notify_one();
      if (unfinished_ > 0) continue;
      lock.unlock();
      spin(kSpinForCaller, [&] { return unfinished_ > 0; });
      lock.lock();
    }
  }

 private:
  struct Step {
    const char* name;
    std::chrono::milliseconds limit;
    const char* property;
  };

  void begin(const Step& step) {
    const std::lock_guard lock(mutex_);
    if (abandoned_) throw_timed_out();
    step_ = step;
    ++steps_begun_;
  }

  template <typename Condition>
  void spin(microseconds most, const Condition& until) const {
    using Clock = std::chrono::steady_clock;
    for (const auto end = Clock::now() + most; busy_wait_ && !until() && Clock::now() < end;) {
      std::this_thread::yield();
    }
  }

  std::exception_ptr attempt(const Task& task) {
    try {
      task(*this);
      return nullptr;
    } catch (const cl::Error& error) {
      return std::make_exception_ptr(
          DeviceError(std::string(error.what()) + " failed with " + describe_code(error.err())));
    } catch (...) {
      return std::current_exception();
    }
  }

  [[nodiscard]] bool ends_the_wait() const {
    return unfinished_ == 0 || (stop_early_ && stop_early_());
  }

  // Counts short waits instead of reading the clock, so that a process that was stopped or frozen
  // for a while does not blame the device.
  void await_tasks(std::unique_lock<std::mutex>& lock) {
    constexpr microseconds kLongestSlice = std::chrono::milliseconds(100);
    for (microseconds silence{0}; !abandoned_;) {
      const uint64_t steps_before = steps_begun_;
      const microseconds slice = std::min(microseconds(step_.limit) / 8, kLongestSlice);
      if (all_done_.wait_for(lock, slice, [&] { return ends_the_wait(); })) return;
      silence = steps_begun_ == steps_before ? silence + slice : microseconds(0);
      abandoned_ = silence >= step_.limit;
    }
  }

  [[noreturn]] void throw_timed_out() const {
    throw DeviceError("the device timed out: " + std::string(step_.name) +
                      " was not complete after the " + step_.property + " of " +
                      std::to_string(step_.limit.count()) + " ms");
  }

  const Timeouts timeouts_;
  const bool busy_wait_;
  mutable std::mutex mutex_;
  std::condition_variable has_task_;
  std::condition_variable all_done_;
  std::deque<Task> tasks_;
  std::atomic<size_t> unfinished_ = 0;  ///< Changed under the lock only.
  Step step_{"starting a thread", timeouts_.setup, "setup-timeout"};
  uint64_t steps_begun_ = 0;
  std::function<bool()> stop_early_;
  std::exception_ptr error_;
  bool abandoned_ = false;
  bool closed_ = false;
};

DriverThread::DriverThread(const Timeouts& timeouts, bool busy_wait)
    : shared_(std::make_shared<Shared>(timeouts, busy_wait)), thread_(&Shared::serve, shared_) {}

DriverThread::~DriverThread() { shared_->close() ? thread_.join() : thread_.detach(); }

void DriverThread::post(std::vector<Task> tasks) { shared_->post(std::move(tasks)); }

void DriverThread::wait(std::function<bool()> stop_early) { shared_->wait(std::move(stop_early)); }

}  // namespace cllookahead::opencl
