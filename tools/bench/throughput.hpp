// Feeds footage through a launch line as fast as it is taken, and measures.
#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <string>

#include "tools/bench/sources.hpp"
#include "tools/common/pipeline.hpp"

namespace cllookahead::bench {

/// Wall time and this process's CPU time since it was made.
class Stopwatch {
 public:
  [[nodiscard]] double seconds() const {
    return std::chrono::duration<double>(Clock::now() - start_).count();
  }
  [[nodiscard]] double cpu_seconds() const {
    return static_cast<double>(std::clock() - cpu_start_) / CLOCKS_PER_SEC;
  }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
  std::clock_t cpu_start_ = std::clock();
};

/// Holds streams back until all have started up.
class StartingGate {
 public:
  StartingGate(int streams, std::function<void()> on_start)
      : missing_(streams), on_start_(std::move(on_start)) {}

  void pass() {
    if (--missing_ == 0) {
      on_start_();
      open();
    }
    is_open_.wait(false);
  }
  /// Frees the streams that still wait for one that failed to start.
  [[nodiscard]] auto open_on_exit() {
    const auto opener = [](StartingGate* gate) { gate->open(); };
    return std::unique_ptr<StartingGate, decltype(opener)>(this);
  }

 private:
  void open() {
    is_open_ = true;
    is_open_.notify_all();
  }

  std::atomic<int> missing_;
  std::function<void()> on_start_;
  std::atomic<bool> is_open_ = false;
};

/// A run lasts at least this long, and for at least this many frames.
struct RunLength {
  double seconds = 2;
  int64_t frames = 400;
};

struct Throughput {
  int64_t frames = 0;
  double seconds = 0;
  double cpu_seconds = 0;
  double added_mebibytes = 0;  ///< Resident memory at the end, less that before the start.
};

double resident_mebibytes();

/// Makes the appsrc `name` send the source's frames for as long as `more(frame)` says so.
void feed(Pipeline& pipeline, const std::string& name, const Source& source,
          std::function<bool(int64_t frame)> more);

/// `launch` runs from after the source to its sinks, `streams` times in one pipeline. The time is
/// from when every stream has taken its first frame, and so has started up, to the end of all.
Throughput measure_launch(const Source& source, const std::string& launch, RunLength length,
                          int streams = 1);

void print_heading();
void print_row(const std::string& name, const Throughput& throughput);

}  // namespace cllookahead::bench
