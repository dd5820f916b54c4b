// Spreads numbered tasks over threads.
#pragma once

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

namespace cllookahead {

/// The cores that this process may run on.
int usable_cores();

class ThreadPool {
  struct Job;

 public:
  /// Tasks under way. Destroying it waits for them.
  class Tasks {
   public:
    Tasks() = default;
    Tasks(Tasks&&) = default;
    Tasks& operator=(Tasks&& other) noexcept;
    ~Tasks();
    /// Helps with the tasks until all are done, and rethrows an exception from one.
    void wait();

   private:
    friend class ThreadPool;
    std::shared_ptr<Job> job_;
  };

  /// `threads` includes the one that waits. The others start when there is first work to share.
  explicit ThreadPool(int threads) : threads_(std::max(threads, 1)) {}

  [[nodiscard]] int threads() const { return threads_; }
  /// Calls `task` with each number below `count`, in the background.
  [[nodiscard]] Tasks start(size_t count, std::function<void(size_t)> task);
  void run(size_t count, const std::function<void(size_t)>& task);

 private:
  void work(const std::stop_token& stop);

  const int threads_;
  std::mutex mutex_;
  std::condition_variable_any wake_;
  std::deque<std::shared_ptr<Job>> jobs_;
  std::vector<std::jthread> workers_;
};

}  // namespace cllookahead
