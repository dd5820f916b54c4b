#include "engine/opencl/driver_thread.hpp"

#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <deque>
#include <exception>
#include <mutex>
#include <string>
#include <utility>

#include "engine/opencl/api.hpp"
#include "engine/opencl/dispatcher.hpp"
#include "engine/opencl/signal_stack.hpp"

namespace cllookahead::opencl {

namespace {

using std::chrono::microseconds;
using Clock = Dispatcher::Clock;

// How long a thread spins with `busy_wait`. Waking one takes 50 to 100 us in a virtual machine.
constexpr microseconds kSpinForTasks{700};    ///< To enqueue and run one frame's analysis.
constexpr microseconds kSpinForCaller{150};   ///< To plan one frame.
constexpr microseconds kSpinForCommand{100};  ///< To export one frame's results.

/// One caller in the process spins at a time, or many streams would use up all cores.
std::mutex spinning;

}  // namespace

/// The state of both threads. An abandoned driver thread keeps it alive.
class DriverThread::Shared final : public Watchdog, public std::enable_shared_from_this<Shared> {
 public:
  Shared(const Timeouts& timeouts, bool busy_wait, Dispatcher* dispatcher)
      : timeouts_(timeouts), busy_wait_(busy_wait), dispatcher_(dispatcher) {}

  void begin_work(const char* step) override { begin({step, timeouts_.work, "device-timeout"}); }
  void begin_setup(const char* step) override { begin({step, timeouts_.setup, "setup-timeout"}); }
  void begin_work_with_setup(const char* step) override {
    timeouts_.setup > timeouts_.work ? begin_setup(step) : begin_work(step);
  }

  void pause(std::chrono::nanoseconds waited) const override {
    std::this_thread::sleep_for(poll_interval(waited));
    const std::lock_guard lock(mutex_);
    if (abandoned_) throw_timed_out();
  }

  void post(BriefTask task, bool is_brief) {
    const std::lock_guard lock(mutex_);
    if (abandoned_) return;
    ++unfinished_;
    tasks_.push_back({std::move(task), is_brief});
    if (runner_ == Runner::kNobody) hand_out();
  }

  void wait(std::function<bool()> stop_early) {
    if (busy_wait_) spin_for_tasks();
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
    for (;;) {
      {
        std::unique_lock lock(mutex_);
        has_task_.wait(lock, [&] { return runner_ == Runner::kOwnThread || closed_; });
        if (closed_ || abandoned_) return;
      }
      while (const auto next = take_turn(Runner::kOwnThread)) std::this_thread::sleep_until(*next);
    }
  }

 private:
  enum class Runner : uint8_t { kNobody, kOwnThread, kDispatcher };

  struct Queued {
    BriefTask task;
    bool is_brief = false;
  };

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

  // Sleeping for an eighth of the wait so far bounds both the lateness and the number of wake-ups.
  [[nodiscard]] std::chrono::nanoseconds poll_interval(std::chrono::nanoseconds waited) const {
    constexpr std::chrono::nanoseconds kShortestSleep = microseconds(30);
    constexpr std::chrono::nanoseconds kLongestSleep = std::chrono::milliseconds(5);
    if (busy_wait_ && waited < kSpinForCommand) return {};
    return std::clamp(waited / 8, kShortestSleep, kLongestSleep);
  }

  void spin_for_tasks() const {
    const std::unique_lock may_spin(spinning, std::try_to_lock);
    for (const auto end = Clock::now() + kSpinForTasks;
         may_spin && unfinished_ > 0 && Clock::now() < end;) {
      std::this_thread::yield();
    }
  }

  [[nodiscard]] Runner runner_for(const Queued& next) const {
    return next.is_brief && dispatcher_ != nullptr && !dispatcher_->is_stuck() ? Runner::kDispatcher
                                                                               : Runner::kOwnThread;
  }

  /// Under the lock, while no task runs: starts the thread that is to run the next.
  void hand_out() {
    runner_ = runner_for(tasks_.front());
    if (runner_ == Runner::kOwnThread) return has_task_.notify_one();
    dispatcher_->add([self = shared_from_this()] { return self->take_turn(Runner::kDispatcher); });
  }

  /// Runs tasks until one must be repeated later, or is for the other runner, or none is left.
  Dispatcher::NextTurn take_turn(Runner runner) {
    std::unique_lock lock(mutex_);
    while (runner_ == runner && !closed_ && !abandoned_) {
      if (tasks_.empty()) {
        if (busy_wait_ && Clock::now() < last_end_ + kSpinForCaller) return Clock::now();
        runner_ = Runner::kNobody;
      } else if (runner_for(tasks_.front()) != runner) {
        hand_out();
      } else if (!run_next(lock)) {
        return Clock::now() + poll_interval(Clock::now() - last_end_);
      }
    }
    return {};
  }

  /// Returns whether the task is over.
  bool run_next(std::unique_lock<std::mutex>& lock) {
    Queued next = std::move(tasks_.front());
    tasks_.pop_front();
    std::exception_ptr error = error_;
    is_running_ = true;
    lock.unlock();
    const bool is_over = error || attempt(next.task, error);
    // Outside the lock, as destructors of its captures may call the driver.
    if (is_over) next.task = nullptr;
    lock.lock();
    is_running_ = false;
    if (!is_over) {
      tasks_.push_front(std::move(next));
      return false;
    }
    error_ = std::move(error);
    last_end_ = Clock::now();
    --unfinished_;
    if (ends_the_wait()) all_done_.notify_one();
    return true;
  }

  bool attempt(const BriefTask& task, std::exception_ptr& error) {
    try {
      return task(*this);
    } catch (const cl::Error& failure) {
      error = std::make_exception_ptr(DeviceError(std::string(failure.what()) + " failed with " +
                                                  describe_code(failure.err())));
    } catch (...) {
      error = std::current_exception();
    }
    return true;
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
      // The dispatcher may hang in another stream's call.
      if (!is_running_ && !tasks_.empty() && runner_for(tasks_.front()) != runner_) hand_out();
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
  Dispatcher* const dispatcher_;
  mutable std::mutex mutex_;
  std::condition_variable has_task_;
  std::condition_variable all_done_;
  std::deque<Queued> tasks_;
  Runner runner_ = Runner::kNobody;
  bool is_running_ = false;
  Clock::time_point last_end_;          ///< Of a task.
  std::atomic<size_t> unfinished_ = 0;  ///< Changed under the lock only.
  Step step_{"starting a thread", timeouts_.setup, "setup-timeout"};
  uint64_t steps_begun_ = 0;
  std::function<bool()> stop_early_;
  std::exception_ptr error_;
  bool abandoned_ = false;
  bool closed_ = false;
};

DriverThread::DriverThread(const Timeouts& timeouts, bool busy_wait, Dispatcher* dispatcher)
    : shared_(std::make_shared<Shared>(timeouts, busy_wait, dispatcher)),
      thread_(&Shared::serve, shared_) {}

DriverThread::~DriverThread() { shared_->close() ? thread_.join() : thread_.detach(); }

void DriverThread::post(std::vector<Task> tasks) {
  for (Task& task : tasks) {
    shared_->post(
        [task = std::move(task)](Watchdog& watchdog) {
          task(watchdog);
          return true;
        },
        false);
  }
}

void DriverThread::post_brief(BriefTask task) { shared_->post(std::move(task), true); }

void DriverThread::wait(std::function<bool()> stop_early) { shared_->wait(std::move(stop_early)); }

}  // namespace cllookahead::opencl
