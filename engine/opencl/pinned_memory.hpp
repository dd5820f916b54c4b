// Host memory that a device reads without a copy, for whoever writes the frames.
#pragma once

#include <array>
#include <cstddef>
#include <functional>
#include <future>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "engine/core/resources.hpp"

namespace cllookahead {

namespace opencl {
class DeviceSession;
}

/// Valid for as long as anyone holds it, whatever becomes of the engines and the device.
/// Thread-safe.
class PinnedBlock {
 public:
  explicit PinnedBlock(std::span<std::byte> bytes) : bytes(bytes) {}

  /// Says that a hung device may still read the block. The caller must never release it.
  void abandon();
  /// Sets what `abandon` calls, so that the owner can keep writers off.
  void on_abandon(std::function<void()> call);

  const std::span<std::byte> bytes;

 private:
  std::mutex mutex_;
  std::function<void()> on_abandon_;
};

/// A thread-safe pool of pinned blocks, each of which keeps the pool and the device alive. All
/// pools in a process together pin at most 1/8 of the host's memory, and 1/4 of the device's.
class PinnedMemory : public std::enable_shared_from_this<PinnedMemory> {
 public:
  PinnedMemory(std::shared_ptr<SharedDevice> device, const Timeouts& timeouts, size_t max_bytes);
  ~PinnedMemory();
  PinnedMemory(const PinnedMemory&) = delete;
  PinnedMemory& operator=(const PinnedMemory&) = delete;

  /// Null if a limit is reached, after `close`, or if the driver fails. Use ordinary memory then.
  std::shared_ptr<PinnedBlock> take(size_t bytes);
  /// Frees the unused blocks now, and the others as they are released.
  void close() noexcept;

 private:
  std::byte* find_or_pin(size_t bytes);
  void start_pinning(size_t bytes, std::launch policy);
  /// Waits for that block, and makes it a spare.
  void finish_pinning() noexcept;
  void give_back(std::span<std::byte> bytes) noexcept;
  void free_spares(std::span<const size_t> kept_sizes = {}) noexcept;
  [[nodiscard]] bool is_usable() const;

  Resources resources_;
  const size_t max_bytes_;
  std::mutex mutex_;
  std::unique_ptr<opencl::DeviceSession> session_;  ///< Made for the first block.
  std::future<std::span<std::byte>> pinning_;  ///< While it is valid, it alone uses `session_`.
  std::vector<std::span<std::byte>> spares_;
  std::array<size_t, 8> recent_sizes_{};  ///< A frame may be several blocks, one a plane.
  size_t takes_ = 0;
  size_t pinned_bytes_ = 0;
  bool closed_ = false;
  bool failed_ = false;
};

/// The block of the device's context that holds all of `bytes`, or null.
std::shared_ptr<PinnedBlock> find_pinned(const SharedDevice& device,
                                         std::span<const std::byte> bytes);

}  // namespace cllookahead
