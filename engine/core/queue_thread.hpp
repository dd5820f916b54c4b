// The dedicated thread between an engine's caller and its work.
#pragma once

#include <pthread.h>

#include <condition_variable>
#include <deque>
#include <exception>
#include <functional>
#include <mutex>
#include <new>
#include <thread>
#include <utility>
#include <vector>

#include "engine/core/errors.hpp"

namespace cllookahead {

/// Runs commands in order, and hands back the results that they publish. The first exception ends
/// the thread, and is thrown to the caller once the results before it are taken.
template <typename Result>
class QueueThread {
 public:
  QueueThread() : thread_([this](const std::stop_token& stop) { run(stop); }) {}

  void post(std::function<void()> command) {
    {
      const std::lock_guard lock(mutex_);
      commands_.push_back(std::move(command));
    }
    has_command_.notify_one();
  }

  Result take() {
    std::unique_lock lock(mutex_);
    has_result_.wait(lock, [&] { return !results_.empty() || error_; });
    if (results_.empty()) std::rethrow_exception(error_);
    Result result = std::move(results_.front());
    results_.pop_front();
    return result;
  }

  /// Drops the commands not yet begun, runs `command`, and drops the results so far.
  void restart(const std::function<void()>& command) {
    std::unique_lock lock(mutex_);
    bool done = false;
    commands_.clear();
    commands_.emplace_back([&] {
      command();
      const std::lock_guard done_lock(mutex_);
      done = true;
      has_result_.notify_one();
    });
    has_command_.notify_one();
    has_result_.wait(lock, [&] { return done || error_; });
    results_.clear();
    if (!done) std::rethrow_exception(error_);
  }

  /// Called by a command, on the queue's thread.
  void publish(std::vector<Result> results) {
    {
      const std::lock_guard lock(mutex_);
      for (Result& result : results) results_.push_back(std::move(result));
    }
    has_result_.notify_one();
  }

 private:
  void run(const std::stop_token& stop) {
    pthread_setname_np(pthread_self(), "cl-worker");
    std::exception_ptr error;
    try {
      while (const auto command = next_command(stop)) command();
    } catch (const std::bad_alloc&) {
      error = std::make_exception_ptr(MemoryError("the host is out of memory"));
    } catch (...) {
      error = std::current_exception();
    }
    const std::lock_guard lock(mutex_);
    error_ = std::move(error);
    has_result_.notify_one();
  }

  /// Empty when the thread is to stop, whatever is still queued.
  std::function<void()> next_command(const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    has_command_.wait(lock, stop, [&] { return !commands_.empty(); });
    if (stop.stop_requested()) return nullptr;
    auto command = std::move(commands_.front());
    commands_.pop_front();
    return command;
  }

  std::mutex mutex_;
  std::condition_variable_any has_command_;
  std::condition_variable has_result_;
  std::deque<std::function<void()>> commands_;
  std::deque<Result> results_;
  std::exception_ptr error_;
  std::jthread thread_;
};

}  // namespace cllookahead
