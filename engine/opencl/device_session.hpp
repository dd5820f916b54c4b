// One engine's use of a device: its memory and its launches.
#pragma once

#include <deque>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "engine/core/resources.hpp"
#include "engine/opencl/driver_thread.hpp"
#include "engine/opencl/pinned_memory.hpp"
#include "engine/opencl/queues.hpp"

namespace cllookahead::opencl {

/// A staging buffer on loan. Keep it until the commands that use it are complete.
using Lease = std::shared_ptr<const StagingBuffer>;

/// An array within a buffer. A kernel takes it as two arguments.
struct Table {
  Buffer buffer = nullptr;
  int first = 0;  ///< In items.

  [[nodiscard]] Table from(int item) const { return {buffer, first + item}; }
};

/// Hands all OpenCL calls to a driver thread, so no method blocks for longer than a time-out. A
/// fault is thrown as DeviceError by a later method that waits, and then the session can only be
/// destroyed. One thread at a time may use it.
class DeviceSession {
 public:
  /// `resources.profile`, if set, is filled by the destructor. DriverThread explains `busy_wait`.
  explicit DeviceSession(const Resources& resources, bool busy_wait = false);
  /// Waits for the commands in flight. If the device does not answer, all that they might touch is
  /// kept for the life of the process.
  ~DeviceSession();
  DeviceSession(const DeviceSession&) = delete;
  DeviceSession& operator=(const DeviceSession&) = delete;

  /// Makes the destructor leak everything without calling the driver, for a device known to be
  /// lost.
  void give_up() { gave_up_ = true; }

  /// After a fault, and in place of destroying it at once: waits for the commands in flight, or
  /// else abandons the blocks that they may read.
  void stop() noexcept;

  [[nodiscard]] const SharedDevice& device() const { return *device_; }
  /// Throws DeviceError if the device has less memory than `bytes`.
  void require_memory(size_t bytes) { call(&Queues::require_memory, bytes); }
  Buffer allocate(size_t bytes) { return call(&Queues::allocate, bytes); }
  /// Host memory that the device can reach directly, aligned to 64 bytes.
  std::byte* pin(size_t bytes) { return call(&Queues::pin, bytes); }
  void unpin(const std::byte* start) { call(&Queues::unpin, start); }
  Lease lease(size_t bytes);
  /// `program` is source text. All three strings must be static.
  Kernel kernel(std::string_view program, const char* name, size_t wanted_group,
                const char* stage) {
    return call(&Queues::kernel, program, name, wanted_group, stage);
  }

  /// Copies to the device on a queue of its own, beside the kernels submitted so far and before all
  /// later ones. No unfinished kernel may use any part of the target. If the source is in a
  /// `block`, that is held until the copy is complete, or else abandoned.
  void upload(const Upload& upload, std::shared_ptr<PinnedBlock> block = nullptr);

  /// Uploads a table for the commands of the next `submit`, and keeps it until those are complete.
  /// The tables of a submission share one upload, in which the first starts at 0. It uses the
  /// upload queue, as on the kernels' queue it would stall them behind the copy engine.
  template <typename Item>
  Table upload_table(const std::vector<Item>& items) {
    return add_table(std::as_bytes(std::span(items)), sizeof(Item));
  }

  // The rest run in order.

  /// Runs `items` x `jobs` work-items, with `items` rounded up to whole groups.
  template <typename... Arguments>
  void launch(const Kernel& kernel, size_t items, size_t jobs, const Arguments&... arguments) {
    record([=](Queues& queues) { queues.launch(kernel, items, jobs, arguments...); });
  }
  template <typename... Arguments>
  void launch(const Kernel& kernel, size_t items, size_t jobs, const Table& table,
              const Arguments&... arguments) {
    launch(kernel, items, jobs, table.buffer, table.first, arguments...);
  }

  /// With `beside`, later kernels do not wait for it, so they must not use the staging buffer. That
  /// costs three more calls.
  void download(const StagingBuffer& staging, size_t bytes, bool beside = false) {
    record([=](Queues& queues) { queues.download(staging, bytes, beside); });
  }

  /// A number of commands, counted from the session's first.
  using Fence = uint64_t;
  /// Starts the commands so far, and does not wait. They must end with a `download`, or all be
  /// uploads.
  Fence submit();
  void wait(Fence fence);
  /// Waits for all that is submitted, and for the device to answer even if nothing is.
  void wait_until_idle();

 private:
  /// Calls a method of `queues_` on the driver thread, and waits for its result.
  template <typename Method, typename... Arguments>
  std::invoke_result_t<Method, Queues*, Arguments...> call(Method method, Arguments... arguments) {
    return driver_.run(
        [=, queues = queues_](Watchdog&) { return (queues->*method)(arguments...); });
  }

  void record(std::function<void(Queues&)> command) {
    recorded_.push_back(std::move(command));
    ++commands_;
  }

  static constexpr Fence kUnsubmitted = UINT64_MAX;

  std::byte* take_from_slab(size_t bytes);
  Table add_table(std::span<const std::byte> bytes, size_t item_bytes);
  void drop_fault() noexcept;
  void abandon_blocks();
  void post_poll();
  void release_finished();

  /// Blocks that the device may be reading until `until`.
  struct Borrowed {
    std::vector<std::shared_ptr<PinnedBlock>> blocks;
    Fence until = 0;
  };

  const std::shared_ptr<SharedDevice> device_;
  DriverThread driver_;
  Queues* queues_ = nullptr;  ///< Ours, but only the driver thread may destroy it.
  Profile* profile_;
  std::function<void(const std::string&)> on_closing_fault_;
  std::vector<Lease> staging_;
  std::span<std::byte> slab_;  ///< Pinned, and not yet part of a staging buffer.
  std::vector<std::function<void(Queues&)>> recorded_;
  std::vector<Upload> uploads_;        ///< Not yet submitted, like `recorded_`.
  Borrowed uploads_blocks_;            ///< The blocks that `uploads_` read.
  std::vector<Upload> table_uploads_;  ///< Not yet submitted. The last has room for more.
  std::deque<Borrowed> borrowed_;
  std::deque<std::pair<Fence, Lease>> tables_;  ///< Each is in use until its fence.
  Fence commands_ = 0;
  bool gave_up_ = false;
};

}  // namespace cllookahead::opencl
