// Chooses where an element runs, and shares that device with its neighbours.
#pragma once

#include <gst/gst.h>

#include <mutex>
#include <string>

#include "engine/core/resources.hpp"
#include "engine/opencl/pinned_memory.hpp"
#include "gst/lib/common/errors.hpp"
#include "gst/lib/stream/device_context.hpp"

namespace cllookahead {

enum class Backend { kAuto, kOpenCl, kCpu };

struct DeviceSettings {
  Backend backend = Backend::kAuto;
  std::string device;
  int threads = Resources().threads;
  bool batching = true;
  guint64 work_timeout_ns = std::chrono::nanoseconds(Timeouts().work).count();
  guint64 setup_timeout_ns = std::chrono::nanoseconds(Timeouts().setup).count();
  guint64 max_pinned_bytes = guint64{2} << 30;

  [[nodiscard]] Timeouts timeouts() const;
};

/// Thread-safe, except that `open`, `close` and `resources` must not overlap.
class DeviceChoice {
 public:
  explicit DeviceChoice(GstElement* element) : element_(element) {}

  /// Finds a device as `settings` ask. With backend=opencl, throws DeviceError if there is none.
  void open(const DeviceSettings& settings);
  void close();

  /// The resources for a new engine, which must not outlive this object. After a device fault they
  /// select the CPU. A fault from closing the last engine is reported now: as a warning with
  /// backend=auto, and otherwise by throwing DeviceError.
  Resources resources(bool live);
  void forget_fault();
  /// For upstream's frames. Null without a device.
  [[nodiscard]] std::shared_ptr<PinnedMemory> pinned_memory() const { return read(pinned_); }

  /// The device in use, or last used; empty before the first `open`.
  [[nodiscard]] std::string name() const { return read(name_); }

  /// Keeps a context of our type for the next `open`.
  void offer(const GstContext* context, const Timeouts& timeouts) noexcept;
  /// Answers a CONTEXT query for our type, if a device is in use.
  bool answer(GstQuery* query) const;

 private:
  /// Copies a member that `mutex_` guards.
  template <typename Value>
  Value read(const Value& member) const {
    const std::lock_guard lock(mutex_);
    return member;
  }

  OfferedDevice find(const DeviceRequest& request);
  OfferedDevice best_offer(const DeviceRequest& request) const;
  void ask_neighbour(GstPad* pad);
  void use(OfferedDevice choice, const char* reason);
  void replace_pinned(std::shared_ptr<PinnedMemory> memory);
  void announce(const std::string& name, const char* reason);
  void note_move(bool on_device);
  void fall_back(const std::string& cause, Origin origin = Origin::current());

  GstElement* element_;
  DeviceSettings settings_;
  /// Outlives the engines, so that closing one does not wait for the compiler.
  std::shared_ptr<BackgroundCompiler> compiler_;
  /// Guards all below. Never held while posting, querying, or opening or closing a device.
  mutable std::mutex mutex_;
  OfferedDevice applications_;
  std::string applications_fault_;  ///< Why the application's context is unusable, if it is.
  OfferedDevice neighbours_;
  OfferedDevice chosen_;
  std::shared_ptr<PinnedMemory> pinned_;
  std::string closing_fault_;
  std::string name_;
};

}  // namespace cllookahead
