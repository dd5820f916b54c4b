// Motion estimation on an OpenCL device.
#pragma once

#include <memory>

#include "engine/core/resources.hpp"
#include "engine/motion/task.hpp"

namespace cllookahead::opencl {

/// Frames and tasks come in order. A failure is thrown as DeviceError.
class MotionBackEnd {
 public:
  virtual ~MotionBackEnd() = default;

  /// Starts to copy the pixels. They are not read again once a task that needs them has begun.
  virtual void add_frame(int64_t frame, const LumaView& luma) = 0;
  virtual void begin(const motion::Task& task) = 0;
  /// Waits for the oldest task begun, and fills its results.
  virtual void finish(const motion::Task& task) = 0;
};

/// At most `capacity` frames may be added whose tasks are not finished.
std::unique_ptr<MotionBackEnd> make_motion_back_end(const motion::Layout& layout,
                                                    const Resources& resources, int capacity);

}  // namespace cllookahead::opencl
