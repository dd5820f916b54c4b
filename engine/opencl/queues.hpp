// The driver's side of a session: its OpenCL objects, and every call on them.
#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/core/profile.hpp"
#include "engine/opencl/driver_thread.hpp"
#include "engine/opencl/shared_device.hpp"

namespace cllookahead::opencl {

/// Device memory that a session owns, or null.
using Buffer = const cl::Buffer*;

struct Kernel {
  cl::Kernel* handle = nullptr;  ///< The session's.
  size_t group = 0;              ///< Work-items in a group: a power of two that the device allows.
  const char* stage = nullptr;   ///< For the profile.
};

/// Pinned host memory, and a device buffer of the same size.
struct StagingBuffer {
  std::byte* host = nullptr;
  Buffer device = nullptr;
  size_t bytes = 0;
};

/// Rows of pinned memory, and their place on the device.
struct Upload {
  const std::byte* source = nullptr;
  size_t width = 0;
  size_t rows = 1;
  size_t source_stride = 0;
  Buffer target = nullptr;
  size_t target_stride = 0;
  size_t first_row = 0;
};

/// Only tasks of the driver thread that `watchdog` belongs to may use or destroy it, unless a
/// method says otherwise. DeviceSession explains the methods that it shares.
class Queues {
 public:
  Queues(Watchdog& watchdog, std::shared_ptr<SharedDevice> device, bool wants_profile);

  void require_memory(size_t bytes) const;
  Buffer allocate(size_t bytes);
  std::byte* pin(size_t bytes);
  void unpin(const std::byte* start);
  Kernel kernel(std::string_view program, const char* name, size_t wanted_group, const char* stage);

  /// Each upload counts as one command. The last succeeds only when all are complete.
  void upload(std::span<const Upload> uploads);

  // Each of these two is one command.

  template <typename... Arguments>
  void launch(const Kernel& kernel, size_t items, size_t jobs, const Arguments&... arguments) {
    const auto [last, is_first] = arguments_.try_emplace(kernel.handle, sizeof...(arguments));
    if (is_first) first_launches_end_ = enqueued() + 1;
    begin_work("clEnqueueNDRangeKernel");
    cl_uint index = 0;
    ((set_argument(*kernel.handle, index, last->second[index], plain(arguments)), ++index), ...);
    enqueue(kernel, items, jobs);
  }
  void download(const StagingBuffer& staging, size_t bytes, bool beside);

  /// Starts the commands so far.
  void flush();
  /// Retires the commands that have finished, without waiting.
  void poll();
  /// After a `poll`: whether that many commands have succeeded. Throws for one that has failed.
  bool poll_for(uint64_t commands);
  /// Waits for a marker on each queue.
  void await_idle();
  /// How many commands are known to have succeeded. Any thread may ask.
  [[nodiscard]] uint64_t succeeded() const { return succeeded_; }

  /// Waits for the device to be done with all memory, even after a fault. Only then is it safe to
  /// destroy this.
  Profile close();

 private:
  struct Command {
    cl::Event event;
    const char* call;
    const char* stage;
  };
  struct Pinned {
    cl::Buffer buffer;
    void* mapping;
  };

  template <typename Value>
  static Value plain(const Value& value) {
    return value;
  }
  static cl_mem plain(Buffer buffer) { return buffer != nullptr ? buffer->get() : nullptr; }

  /// Most arguments never change, and each call takes the driver's lock.
  template <typename Value>
  static void set_argument(cl::Kernel& kernel, cl_uint index, std::string& last, Value value) {
    const std::string_view bytes(reinterpret_cast<const char*>(&value), sizeof(Value));
    if (bytes == last) return;
    kernel.setArg(index, bytes.size(), bytes.data());
    last = bytes;
  }

  [[nodiscard]] uint64_t enqueued() const { return succeeded_ + running_.size(); }
  void begin_work(const char* step) const;
  void require_one_piece(size_t bytes) const;
  cl::Event* event_for(Command& command) const;
  void enqueue(const Kernel& kernel, size_t items, size_t jobs);
  static bool has_succeeded(const Command& command);
  void await(const Command& command);
  void retire_oldest();
  void retire_finished();

  Watchdog& watchdog_;
  std::shared_ptr<SharedDevice> device_;
  bool times_commands_;
  Profile profile_;
  cl::CommandQueue compute_;
  cl::CommandQueue uploads_;
  cl::CommandQueue downloads_;
  std::deque<cl::Buffer> buffers_;
  std::map<const std::byte*, Pinned> pinned_;
  std::deque<cl::Kernel> kernels_;
  std::map<const cl::Kernel*, std::vector<std::string>> arguments_;  ///< Of the last launch.
  uint64_t first_launches_end_ = 1;  ///< No later command is the first launch of its kernel.
  std::deque<Command> running_;
  std::vector<cl::Event> unawaited_uploads_;
  std::atomic<uint64_t> succeeded_ = 0;
};

}  // namespace cllookahead::opencl
