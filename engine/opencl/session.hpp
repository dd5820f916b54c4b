// One engine's use of a device: its queues, its memory and its launches.
#pragma once

#include <chrono>
#include <cstring>
#include <deque>
#include <memory>
#include <span>
#include <vector>

#include "engine/opencl/completion.hpp"
#include "engine/opencl/shared_device.hpp"
#include "engine/profile.hpp"

namespace cllookahead::opencl {

// NOLINTNEXTLINE(bugprone-exception-escape): the bindings' own move assignment is what may throw.
struct Kernel {
  cl::Kernel handle;
  size_t group;       ///< Work-items in a group: a power of two that the device allows.
  const char* stage;  ///< For the profile.
};

/// Pinned host memory, and a device buffer of the same size.
struct Mirror {
  std::byte* host = nullptr;
  cl::Buffer device;
  size_t bytes = 0;
};

/// A mirror on loan. Keep it until the commands that use it are complete.
using Lease = std::shared_ptr<const Mirror>;

/// No call blocks on the device for longer than the time-out. One thread at a time may use it.
class Session {
 public:
  Session(std::shared_ptr<SharedDevice> device, std::chrono::milliseconds timeout,
          Profile* profile);
  /// Waits for the commands in flight. If the device does not answer, all that they might touch is
  /// kept for the life of the process.
  ~Session();
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;

  /// Throws DeviceError if the device has less memory than `bytes`.
  void require_memory(size_t bytes) const;
  cl::Buffer allocate(size_t bytes);
  Lease lease(size_t bytes);
  [[nodiscard]] Kernel kernel(const cl::Program& program, const char* name, size_t wanted_group,
                              const char* stage) const;

  /// Copies to the device on a queue of its own, beside the kernels launched so far and before all
  /// later ones.
  void upload(const Mirror& mirror, size_t offset, size_t bytes);

  /// Uploads a table. On the kernels' queue it would wait for the copy engine, and they with it.
  template <typename Item>
  Lease send(const std::vector<Item>& items) {
    Lease mirror = lease(items.size() * sizeof(Item));
    std::memcpy(mirror->host, items.data(), items.size() * sizeof(Item));
    upload(*mirror, 0, items.size() * sizeof(Item));
    return mirror;
  }

  // The rest run in order.

  /// Runs `items` x `jobs` work-items, with `items` rounded up to whole groups.
  template <typename... Arguments>
  void launch(Kernel& kernel, size_t items, size_t jobs, const Arguments&... arguments) {
    cl_uint index = 0;
    (kernel.handle.setArg(index++, arguments), ...);
    enqueue(kernel, items, jobs);
  }

  void clear(const cl::Buffer& buffer, size_t bytes);
  void receive(const Mirror& mirror, size_t bytes);

  /// The commands so far, and those of them that can report a failure.
  using Fence = std::vector<Completion>;
  /// Starts the commands so far. The last of them must be a `receive`.
  Fence submit();
  void wait(const Fence& fence);

 private:
  struct Objects;

  cl::CommandQueue& queue();
  void enqueue(const Kernel& kernel, size_t items, size_t jobs);
  cl::Event* timed(const char* stage);
  void add_to_profile();
  void wait_until_idle();

  std::unique_ptr<Objects> objects_;
  std::chrono::milliseconds timeout_;
  Profile* profile_;
  std::deque<std::pair<const char*, cl::Event>> timed_;
  Fence fence_;
  std::vector<cl::Event> unawaited_uploads_;
  bool unresponsive_ = false;
};

}  // namespace cllookahead::opencl
