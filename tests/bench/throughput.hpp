// Feeds footage through a launch line as fast as it is taken, and measures.
#pragma once

#include <chrono>
#include <functional>
#include <string>

#include "tests/bench/footage.hpp"
#include "tests/bench/pipeline.hpp"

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

/// A run ends when it has had both.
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

/// Makes the appsrc `name` send the footage for as long as `more(frame)` says so.
void feed(Pipeline& pipeline, const std::string& name, const Footage& footage,
          std::function<bool(int64_t frame)> more);

/// `launch` runs from after the source to its sinks, `streams` times in one pipeline. The time is
/// from when every stream has taken its first frame, and so has started up, to the end of all.
Throughput measure_launch(const Footage& footage, const std::string& launch, RunLength length,
                          int streams = 1);

void print_heading();
void print_row(const std::string& name, const Throughput& throughput);

}  // namespace cllookahead::bench
