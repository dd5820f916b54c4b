#include "engine/core/thread_pool.hpp"

#include <pthread.h>
#include <sched.h>

#include <algorithm>
#include <atomic>
#include <exception>
#include <utility>

namespace cllookahead {

int usable_cores() {
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) != 0) return 1;
  return CPU_COUNT(&allowed);
}

struct ThreadPool::Job {
  Job(size_t count, std::function<void(size_t)> task) : count(count), task(std::move(task)) {}

  void help() {
    size_t ran = 0;
    std::exception_ptr failure;
    for (size_t number = next++; number < count; number = next++, ++ran) {
      try {
        task(number);
      } catch (...) {
        failure = std::current_exception();
      }
    }
    const std::lock_guard lock(mutex);
    if (failure) error = std::move(failure);
    done += ran;
    if (done == count) all_done.notify_one();
  }

  void finish() {
    help();
    std::unique_lock lock(mutex);
    all_done.wait(lock, [&] { return done == count; });
  }

  const size_t count;
  const std::function<void(size_t)> task;
  std::atomic<size_t> next = 0;
  std::mutex mutex;
  std::condition_variable all_done;
  size_t done = 0;
  std::exception_ptr error;
};

ThreadPool::Tasks& ThreadPool::Tasks::operator=(Tasks&& other) noexcept {
  if (job_) job_->finish();
  job_ = std::move(other.job_);
  return *this;
}

ThreadPool::Tasks::~Tasks() {
  if (job_) job_->finish();
}

void ThreadPool::Tasks::wait() {
  const auto job = std::move(job_);
  if (!job) return;
  job->finish();
  if (job->error) std::rethrow_exception(job->error);
}

ThreadPool::Tasks ThreadPool::start(size_t count, std::function<void(size_t)> task) {
  Tasks tasks;
  tasks.job_ = std::make_shared<Job>(count, std::move(task));
  if (threads_ == 1) return tasks;
  const size_t helpers = threads_ - 1;
  {
    const std::lock_guard lock(mutex_);
    // Hundreds of streams have pools that they never use, and idle threads slow every wake-up.
    while (workers_.size() < helpers) {
      workers_.emplace_back([this](const std::stop_token& stop) { work(stop); });
    }
    jobs_.push_back(tasks.job_);
  }
  if (count >= helpers) {
    wake_.notify_all();
  } else {
    for (size_t i = 0; i < count; ++i) wake_.notify_one();
  }
  return tasks;
}

void ThreadPool::run(size_t count, const std::function<void(size_t)>& task) {
  if (count == 1) task(0);
  if (count > 1) start(count, std::cref(task)).wait();
}

void ThreadPool::work(const std::stop_token& stop) {
  pthread_setname_np(pthread_self(), "cl-pool");
  std::unique_lock lock(mutex_);
  while (wake_.wait(lock, stop, [&] { return !jobs_.empty(); })) {
    const auto job = jobs_.front();
    if (job->next >= job->count) {
      jobs_.pop_front();
      continue;
    }
    lock.unlock();
    job->help();
    lock.lock();
  }
}

}  // namespace cllookahead
