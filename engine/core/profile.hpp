// Where an engine's time and memory go, for benchmarks.
#pragma once

#include <chrono>
#include <cstddef>
#include <map>
#include <string>

namespace cllookahead {

/// Written by one engine's thread. Read it once that engine is gone.
struct Profile {
  std::map<std::string, double> seconds;  ///< By stage: the device's time, or the CPU's wall time.
  size_t device_bytes = 0;
  size_t pinned_bytes = 0;
};

/// Adds its lifetime to a stage, if there is a profile.
class StageTimer {
 public:
  StageTimer(Profile* profile, const char* stage) : profile_(profile), stage_(stage) {}
  StageTimer(const StageTimer&) = delete;
  StageTimer& operator=(const StageTimer&) = delete;
  ~StageTimer() {
    if (profile_ == nullptr) return;
    profile_->seconds[stage_] += std::chrono::duration<double>(Clock::now() - start_).count();
  }

 private:
  using Clock = std::chrono::steady_clock;
  Profile* profile_;
  const char* stage_;
  Clock::time_point start_ = Clock::now();
};

}  // namespace cllookahead
