// An engine as its caller sees it: frames go in, and their results come out in the same order.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "engine/core/log.hpp"
#include "engine/core/pacing.hpp"
#include "engine/core/queue_thread.hpp"

namespace cllookahead {

/// The steps that an analysis implements. Frames count from 0. An `end` is exclusive, and may be at
/// or before frames that are done already.
template <typename Input, typename Result>
class Steps {
 public:
  using Publish = std::function<void(std::vector<Result>)>;

  virtual ~Steps() = default;

  /// Throws for an input that cannot be taken. Only this runs on the caller's thread.
  virtual void check(const Input& /*input*/) const {}
  virtual void add(int64_t frame, Input input) = 0;
  /// Starts the work on those frames, without waiting for a device.
  virtual void launch_to(int64_t end) = 0;
  /// Waits for that work, and publishes the results that are due.
  virtual void collect_to(int64_t end, const Publish& publish) = 0;
  /// Changes the pacing, to a delay no longer than the initial one. A `collect_to` follows.
  virtual void set_pacing(const Pacing& pacing, const Publish& publish) = 0;
  /// Publishes all results. Called only when every frame has been launched.
  virtual void drain(const Publish& publish) = 0;
  /// Forgets all frames, and returns once none of their pixels is in use.
  virtual void reset() = 0;
};

/// Takes frames of one size through an analysis's steps, on a thread of its own. Destroying it
/// drops the frames still inside, and returns once none of their pixels is in use.
///
/// One thread at a time may use it. Every call may throw the types in errors.hpp, after which the
/// engine can only be destroyed.
template <typename Input, typename Result>
class Worker {
 public:
  Worker(const Pacing& pacing, std::unique_ptr<Steps<Input, Result>> steps, Log log)
      : full_pacing_(pacing), log_(std::move(log)), steps_(std::move(steps)) {
    log_(LogLevel::kInfo, "the engine works in batches of " + std::to_string(pacing_.batch) +
                              ", and holds " + std::to_string(delay()) + " frames");
  }

  /// How many later frames must be pushed before a frame's result can be popped.
  [[nodiscard]] int delay() const { return delay_; }
  /// The least delay that gives the same results.
  [[nodiscard]] int needed_delay() const { return full_pacing_.needed(); }
  /// Frames pushed and not yet popped.
  [[nodiscard]] int held() const { return held_; }

  /// Never blocks. Needs `held() <= delay()`. What `input` points to must stay valid until its
  /// result is popped, or the engine is reset or gone.
  ///
  /// If given, `fetch` first sets the input's pixels, on the engine's thread.
  void push(Input input, std::function<void(Input&)> fetch = nullptr) {
    steps_->check(input);
    thread_.post([this, input = std::move(input), fetch = std::move(fetch)]() mutable {
      if (fetch) fetch(input);
      add(std::move(input));
    });
    ++held_;
  }

  /// Lets all held frames be popped, as if the stream ended here. The next frame pushed can still
  /// refer to the last of them.
  void drain() {
    thread_.post([this] { finish_all(); });
  }

  /// Ends the batching, and lowers `delay()` to `most` or less, until a reset. Below
  /// `needed_delay()` the analysis sees fewer coming frames. Pop the surplus before the next push.
  void limit_delay(int most) {
    delay_ = std::min({delay_, needed_delay(), most});
    thread_.post([this, delay = delay_] {
      // Two steps, so that frames already pushed keep their full lookahead.
      set_pacing(pacing_.unbatched(pacing_.needed()));
      if (delay < pacing_.needed()) set_pacing(pacing_.unbatched(delay));
    });
  }

  /// Waits for the oldest result. Needs `held() > delay()`, or a drain since that frame's push.
  Result pop() {
    Result result = thread_.take();
    --held_;
    return result;
  }

  /// Drops the held frames, and returns once none of their pixels is in use. From here on the
  /// results are those of a new engine, but the memory, the programs and the threads are kept.
  void reset() {
    thread_.restart([this] { forget_all(); });
    held_ = 0;
    delay_ = full_pacing_.delay();
  }

 private:
  // From here on, all runs on the queue thread.

  using Clock = std::chrono::steady_clock;

  static std::string duration(Clock::time_point start, Clock::time_point end = Clock::now()) {
    return std::to_string((end - start) / std::chrono::microseconds(1)) + " us";
  }

  void add(Input input) {
    steps_->add(added_++, std::move(input));
    if (++batched_ < pacing_.batch) return;
    const Clock::time_point start = Clock::now();
    launch_to(added_ - pacing_.ahead - pacing_.copying);
    const Clock::time_point launched = Clock::now();
    steps_->collect_to(launched_ - pacing_.running, publish_);
    log_(LogLevel::kDebug, "the batch up to frame " + std::to_string(added_ - 1) + " took " +
                               duration(start, launched) + " to launch and " + duration(launched) +
                               " to collect");
  }

  void launch_to(int64_t end) {
    batched_ = 0;
    launched_ = std::max(launched_, end);
    steps_->launch_to(launched_);
  }

  void set_pacing(const Pacing& pacing) {
    pacing_ = pacing;
    steps_->set_pacing(pacing, publish_);
    launch_to(added_ - pacing.ahead);
    steps_->collect_to(launched_, publish_);
  }

  void finish_all() {
    const Clock::time_point start = Clock::now();
    launch_to(added_);
    steps_->drain(publish_);
    log_(LogLevel::kDebug,
         "the drain up to frame " + std::to_string(added_ - 1) + " took " + duration(start));
  }

  void forget_all() {
    const Clock::time_point start = Clock::now();
    steps_->reset();
    added_ = launched_ = batched_ = 0;
    if (pacing_ != full_pacing_) set_pacing(full_pacing_);
    log_(LogLevel::kDebug, "the reset took " + duration(start));
  }

  const Pacing full_pacing_;
  Pacing pacing_ = full_pacing_;
  const Log log_;
  const std::unique_ptr<Steps<Input, Result>> steps_;
  const typename Steps<Input, Result>::Publish publish_ = [this](std::vector<Result> results) {
    thread_.publish(std::move(results));
  };
  int batched_ = 0;
  int64_t added_ = 0;
  int64_t launched_ = 0;
  int delay_ = full_pacing_.delay();  ///< Only the caller's thread uses it.
  int held_ = 0;                      ///< Only the caller's thread uses it.
  QueueThread<Result> thread_;        ///< Last, so that it stops before the rest is destroyed.
};

}  // namespace cllookahead
