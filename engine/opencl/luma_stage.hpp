// Uploads luma: directly if its memory is pinned, and otherwise through a ring of pinned copies.
#pragma once

#include <cstdint>
#include <deque>
#include <vector>

#include "engine/core/luma.hpp"
#include "engine/core/rounding.hpp"
#include "engine/core/thread_pool.hpp"
#include "engine/opencl/device_session.hpp"
#include "engine/simd/stream_rows.hpp"

namespace cllookahead::opencl {

/// Each upload goes to a device buffer that no kernel is using. OpenCL leaves it undefined to write
/// a buffer on one queue while another reads it, even elsewhere.
class LumaStage {
 public:
  /// Frames on the device, one after another, each as `size.height` rows of `stride` bytes. What
  /// follows a row's last pixel is undefined.
  struct Run {
    Buffer buffer = nullptr;
    int first = 0;  ///< The first frame's place in the buffer.
    int frames = 0;
  };

  /// The usual stride of decoders, so that most frames go in one piece.
  static int stride(Size size) { return cpu::streamed_stride(size); }
  /// The pinned block, such as one of upstream's frames, that the device can read it from, or null.
  static std::shared_ptr<PinnedBlock> block_of(const LumaView& luma, const SharedDevice& device);
  /// More threads would copy one frame no faster.
  static constexpr int kMaxCopyParts = 4;

  /// A run has at most `batch` frames.
  LumaStage(DeviceSession& session, ThreadPool& pool, Size size, int slots, int batch);

  [[nodiscard]] int slots() const { return static_cast<int>(copies_.size()); }

  /// Unless the luma is pinned, copies it in the background, in `parts` tasks. The device must be
  /// done with the frame `slots()` before this one. The pixels must stay as they are until the
  /// device is done with the commands that read the frame's run.
  void stage(const LumaView& luma, int parts);
  /// Uploads the oldest frames not yet taken, from one to `most` of them, for later commands.
  Run take(int most);
  /// Says that the runs taken so far are free once `fence` is reached. Call it at least once for
  /// each `slots()` frames taken.
  void release_at(DeviceSession::Fence fence);
  /// After `release_at`, starts to upload the next batch, if that needs no copy. It then crosses
  /// the bus while the device works on the one before.
  void send_ahead();
  /// Forgets the frames not yet taken, and returns once the host reads no frame's own pixels.
  void reset();

 private:
  struct Staged {
    const std::byte* pixels = nullptr;
    size_t stride = 0;
    int slot = 0;
    std::shared_ptr<PinnedBlock> block;  ///< Null for a frame that was copied to the ring.
  };
  struct Target {
    Buffer buffer;
    DeviceSession::Fence free_at = 0;
  };

  void send(int frames);

  DeviceSession& session_;
  ThreadPool& pool_;
  const Size size_;
  const size_t stride_;
  const size_t frame_bytes_;
  const int batch_;
  std::byte* ring_ = nullptr;  ///< Pinned when the first frame is copied.
  int next_slot_ = 0;
  std::deque<Staged> unsent_;
  Run untaken_;                  ///< Uploaded to the newest target, and not yet taken.
  std::vector<Target> targets_;  ///< Used in turn.
  size_t sent_ = 0;
  size_t released_ = 0;
  std::vector<ThreadPool::Tasks> copies_;
};

}  // namespace cllookahead::opencl
