// Moves an analysis between the CPU and a device in mid-stream, with the same results: to the
// device once its kernels are compiled, and back if it fails.
#pragma once

#include <functional>
#include <future>
#include <memory>
#include <string>
#include <type_traits>
#include <utility>

#include "engine/core/errors.hpp"
#include "engine/core/resources.hpp"

namespace cllookahead {

template <typename BackEnd>
struct BackEndMakers {
  std::function<std::unique_ptr<BackEnd>()> on_device;
  std::function<std::unique_ptr<BackEnd>()> on_cpu;
  /// Starts compiling the device's kernels. `on_device` is quick once the future is ready or empty.
  std::function<std::shared_future<void>()> compile;
};

/// Owns the active back end. One thread at a time may use it.
template <typename BackEnd>
class Failover {
 public:
  /// Feeds a new back end the work that the old one had not finished.
  using Replay = std::function<void(BackEnd&)>;

  /// Makes the back end that `resources` ask for.
  Failover(const Resources& resources, BackEndMakers<BackEnd> make, Replay replay)
      : on_fallback_(resources.may_fall_back() ? resources.on_fallback : nullptr),
        on_move_(resources.on_move),
        log_(resources.log),
        make_(std::move(make)),
        replay_(std::move(replay)) {
    try {
      if (may_switch() && resources.compiler) compiling_ = make_.compile();
      active_ = resources.device && !awaits_device() ? make_.on_device() : make_.on_cpu();
      if (awaits_device()) on_move_(false);
    } catch (const DeviceError& fault) {
      if (!may_switch()) throw;
      switch_to_cpu(fault);
    }
  }

  /// Whether the back end can still change. If so, the caller must keep the data for a replay.
  [[nodiscard]] bool may_switch() const { return on_fallback_ != nullptr; }
  /// Whether the CPU is standing in while the device's kernels compile.
  [[nodiscard]] bool awaits_device() const { return compiling_.valid(); }

  /// Hands over to the device if it has become ready. Call it between frames.
  void move_if_ready() {
    if (!awaits_device() ||
        compiling_.wait_for(std::chrono::seconds(0)) != std::future_status::ready)
      return;
    try {
      std::exchange(compiling_, {}).get();
      std::unique_ptr<BackEnd> fresh = make_.on_device();
      replay_(*fresh);
      active_ = std::move(fresh);
      on_move_(true);
    } catch (const DeviceError& fault) {
      give_up_device(fault);
    }
  }

  /// Makes a call on the back end. If the device fails, the CPU gets the replay and then the call.
  template <typename Call>
  std::invoke_result_t<Call, BackEnd&> attempt(const Call& call) {
    try {
      return call(*active_);
    } catch (const DeviceError& fault) {
      if (!may_switch()) throw;
      switch_to_cpu(fault);
    }
    replay_(*active_);
    return call(*active_);
  }

 private:
  void switch_to_cpu(const DeviceError& fault) {
    active_.reset();  // First, as a device that runs on the host holds memory that the CPU needs.
    give_up_device(fault);
    active_ = make_.on_cpu();
  }

  void give_up_device(const DeviceError& fault) {
    log_(LogLevel::kInfo, std::string("the CPU takes over: ") + fault.what(), fault.origin);
    make_.on_device = nullptr;  // Both hold the device.
    make_.compile = nullptr;
    std::exchange(on_fallback_, nullptr)(fault.what());
  }

  std::function<void(const std::string&)> on_fallback_;
  const std::function<void(bool)> on_move_;
  const Log log_;
  BackEndMakers<BackEnd> make_;
  const Replay replay_;
  std::shared_future<void> compiling_;
  std::unique_ptr<BackEnd> active_;
};

}  // namespace cllookahead
