// Where and how an engine runs. None of this changes its results.
#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <string>

#include "engine/core/log.hpp"
#include "engine/core/profile.hpp"
#include "engine/core/thread_pool.hpp"

namespace cllookahead {

/// An OpenCL context and the programs built on it. Any number of engines, on any threads, may share
/// one. Defined in engine/opencl/shared_device.hpp.
class SharedDevice;
/// Defined in engine/opencl/background_compiler.hpp.
class BackgroundCompiler;

/// How long a device or its driver may stay silent before it counts as failed.
struct Timeouts {
  std::chrono::milliseconds work = std::chrono::seconds(30);
  /// For opening, compiling, allocating and freeing.
  std::chrono::milliseconds setup = std::chrono::minutes(2);

  bool operator==(const Timeouts&) const = default;
};

struct Resources {
  std::shared_ptr<SharedDevice> device;  ///< Null runs on the CPU.
  /// If set, a device fault moves the work to the CPU, and this is called once with the cause, from
  /// any thread. If not, the fault is thrown as DeviceError.
  std::function<void(const std::string& cause)> on_fallback;
  /// If this and `on_fallback` are set, the CPU works while the device's kernels compile.
  std::shared_ptr<BackgroundCompiler> compiler;
  /// Called with false as the CPU stands in, and with true, on any thread, as the device takes
  /// over.
  std::function<void(bool on_device)> on_move = [](bool) {};
  /// If set, called with the cause when the device fails while an engine closes.
  std::function<void(const std::string& cause)> on_closing_fault;
  Timeouts timeouts;
  int threads = 0;             ///< For CPU work; 0 is one a core.
  bool live = false;           ///< Work frame by frame instead of in batches.
  Profile* profile = nullptr;  ///< Filled if given, which costs some speed.
  Log log;

  [[nodiscard]] bool may_fall_back() const { return device && on_fallback; }
  [[nodiscard]] int thread_count() const { return threads > 0 ? threads : usable_cores(); }
};

}  // namespace cllookahead
