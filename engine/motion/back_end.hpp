// What the motion estimator asks of a device or the CPU. Both give the same bytes.
#pragma once

#include "engine/motion/task.hpp"

namespace cllookahead::motion {

/// Frames and tasks come in order. One thread at a time may use it. After an exception it can only
/// be destroyed.
class BackEnd {
 public:
  virtual ~BackEnd() = default;

  /// The pixels stay valid until a task that reads them is finished.
  virtual void add_frame(int64_t frame, const LumaView& luma) = 0;
  virtual void begin(const Task& task) = 0;
  /// Waits for the oldest task begun, and fills its results.
  virtual void finish(const Task& task) = 0;
  /// Forgets all frames and tasks, and returns once none of their pixels is in use.
  virtual void reset() = 0;
};

}  // namespace cllookahead::motion
