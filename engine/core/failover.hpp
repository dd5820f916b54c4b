// Lets the CPU take over from a failed device in mid-stream, with the same results.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <type_traits>
#include <utility>

#include "engine/core/errors.hpp"
#include "engine/core/resources.hpp"

namespace cllookahead {

/// Owns the back end that is at work. One thread at a time may use it.
template <typename BackEnd>
class Failover {
 public:
  using Make = std::function<std::unique_ptr<BackEnd>()>;
  /// Gives a new back end what the old one had been given and had not finished.
  using Replay = std::function<void(BackEnd&)>;

  /// Makes the back end that `resources` ask for. `on_device` is not kept.
  Failover(const Resources& resources, const Make& on_device, Make on_cpu, Replay replay)
      : on_fallback_(resources.may_fall_back() ? resources.on_fallback : nullptr),
        log_(resources.log),
        on_cpu_(std::move(on_cpu)),
        replay_(std::move(replay)) {
    try {
      active_ = resources.device ? on_device() : on_cpu_();
    } catch (const DeviceError& fault) {
      if (!may_switch()) throw;
      switch_to_cpu(fault);
    }
  }

  /// Whether a replay may yet be asked for, so that what it needs must be kept.
  [[nodiscard]] bool may_switch() const { return on_fallback_ != nullptr; }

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
    log_(
        LogLevel::kInfo, [&] { return std::string("the CPU takes over: ") + fault.what(); },
        fault.origin);
    active_.reset();  // First, as a device that runs on the host has the memory that is needed.
    std::exchange(on_fallback_, nullptr)(fault.what());
    active_ = on_cpu_();
  }

  std::function<void(const std::string&)> on_fallback_;
  const Log log_;
  const Make on_cpu_;
  const Replay replay_;
  std::unique_ptr<BackEnd> active_;
};

}  // namespace cllookahead
