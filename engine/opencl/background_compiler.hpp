// Compiles an analysis's kernels while the CPU does its work.
#pragma once

#include <future>
#include <string_view>
#include <thread>

#include "engine/core/resources.hpp"

namespace cllookahead {

/// For one program on one device, and any number of engines in turn. A driver's compiler cannot be
/// stopped, and may crash if the process exits under it, so destroying this waits for one that has
/// begun. One thread at a time may use it.
class BackgroundCompiler {
 public:
  /// Empty if the program is built or in the cache. Otherwise it ends when the compiler does, with
  /// any DeviceError. `source` must be a constant.
  std::shared_future<void> prepare(std::string_view source, const Resources& resources);

 private:
  std::shared_future<void> done_;
  std::jthread thread_;
};

}  // namespace cllookahead
