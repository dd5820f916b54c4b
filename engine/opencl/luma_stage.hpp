// Brings luma to the device through a ring of pinned memory.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "engine/core/luma.hpp"
#include "engine/core/thread_pool.hpp"
#include "engine/opencl/device_session.hpp"

namespace cllookahead::opencl {

/// On the device, frame n is `size.height` padded rows of `stride` bytes, at `slot(n)`.
class LumaStage {
 public:
  /// `stride` is a multiple of 64.
  LumaStage(DeviceSession& session, ThreadPool& pool, Size size, int stride, int slots);

  [[nodiscard]] int slots() const { return static_cast<int>(copies_.size()); }
  [[nodiscard]] int slot(int64_t frame) const { return static_cast<int>(frame % slots()); }
  [[nodiscard]] Buffer buffer() const { return ring_->device; }

  /// Copies in the background, in `parts` tasks. The device must be done with the slot's last
  /// frame.
  void stage(int64_t frame, const LumaView& luma, int parts);
  /// Later commands see these frames. Their own pixels are not read again.
  void upload(std::span<const int64_t> frames);

 private:
  DeviceSession& session_;
  ThreadPool& pool_;
  size_t stride_;
  size_t frame_bytes_;
  Lease ring_;
  std::vector<ThreadPool::Tasks> copies_;
};

}  // namespace cllookahead::opencl
