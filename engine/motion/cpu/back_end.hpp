// Motion estimation on the CPU, with the same results as the kernels.
#pragma once

#include <functional>
#include <vector>

#include "engine/core/host_memory.hpp"
#include "engine/core/thread_pool.hpp"
#include "engine/motion/cpu/routines.hpp"

namespace cllookahead::cpu {

class MotionBackEnd {
 public:
  /// Throws MemoryError.
  MotionBackEnd(const motion::Layout& layout, int threads,
                const MotionRoutines& routines = *supported_motion_routines().front());

  /// Fills the task's results. `luma_of` is asked only for frames that the task before did not
  /// read.
  void run(const motion::Task& task, const std::function<LumaView(int64_t frame)>& luma_of);

 private:
  struct Slot {
    int64_t frame = -1;
    bool has_half_pixels = false;
  };

  void pad(int64_t frame, const LumaView& luma);
  void interpolate(int64_t frame);
  /// Spreads the numbers from `begin` up to `end` over the threads, in runs of `run`.
  void in_runs(int begin, int end, int run, const std::function<void(int, int)>& work);

  const motion::Layout layout_;
  const MotionRoutines& routines_;
  SlotArray<uint8_t> frames_;
  std::vector<Slot> slots_;
  ThreadPool pool_;
};

}  // namespace cllookahead::cpu
