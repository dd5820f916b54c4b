// Motion estimation on the CPU, with the same results as the kernels.
#pragma once

#include <functional>
#include <map>
#include <vector>

#include "engine/core/host_memory.hpp"
#include "engine/core/thread_pool.hpp"
#include "engine/motion/back_end.hpp"
#include "engine/motion/cpu/routines.hpp"

namespace cllookahead::cpu {

class MotionBackEnd final : public motion::BackEnd {
 public:
  /// Throws MemoryError.
  MotionBackEnd(const motion::Layout& layout, int threads,
                const MotionRoutines& routines = *supported_motion_routines().front());

  void add_frame(int64_t frame, const LumaView& luma) override { unread_[frame] = luma; }
  void begin(const motion::Task& /*task*/) override {}
  void finish(const motion::Task& task) override;
  void reset() override;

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
  std::map<int64_t, LumaView> unread_;
  ThreadPool pool_;
};

}  // namespace cllookahead::cpu
