// Brings luma to the device through a ring of pinned memory.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "engine/core/luma.hpp"
#include "engine/core/thread_pool.hpp"
#include "engine/opencl/device_session.hpp"

namespace cllookahead::opencl {

/// Each upload goes to a device buffer that no kernel is using. OpenCL leaves it undefined to write
/// a buffer on one queue while another reads it, even elsewhere.
class LumaStage {
 public:
  /// `stride` is a multiple of 64. An upload has at most `batch` frames.
  LumaStage(DeviceSession& session, ThreadPool& pool, Size size, int stride, int slots, int batch);

  [[nodiscard]] int slots() const { return static_cast<int>(copies_.size()); }

  /// Copies in the background, in `parts` tasks. The device must be done with the frame `slots()`
  /// before this one.
  void stage(int64_t frame, const LumaView& luma, int parts);
  /// Returns the buffer in which later commands find these frames, one after another, each as
  /// `size.height` padded rows of `stride` bytes. Their own pixels are not read again.
  Buffer upload(std::span<const int64_t> frames);
  /// The commands that read the uploads so far are all before `fence`. It must be called at least
  /// once for each `slots() / batch` uploads, rounded up.
  void release_at(DeviceSession::Fence fence);
  /// Returns once no frame's own pixels are being read.
  void finish_copying();

 private:
  struct Target {
    Buffer buffer;
    DeviceSession::Fence free_at = 0;
  };

  [[nodiscard]] int slot(int64_t frame) const { return static_cast<int>(frame % slots()); }

  DeviceSession& session_;
  ThreadPool& pool_;
  size_t stride_;
  size_t frame_bytes_;
  std::byte* ring_;
  std::vector<Target> targets_;  ///< Used in turn.
  size_t uploaded_ = 0;
  size_t released_ = 0;
  std::vector<ThreadPool::Tasks> copies_;
};

}  // namespace cllookahead::opencl
