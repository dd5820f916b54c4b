// Lets the CPU take over from a failed device in mid-stream, with the same results.
#pragma once

#include <functional>
#include <memory>

#include "engine/analyzer.hpp"
#include "engine/errors.hpp"

namespace cllookahead {

using SpareFactory = std::function<std::unique_ptr<Analyzer>(const DeviceError& fault)>;

/// Passes every call to `first` until one throws DeviceError. Then it makes a spare, gives that the
/// frames and settlements still open, and repeats the call.
std::unique_ptr<Analyzer> with_failover(std::unique_ptr<Analyzer> first, SpareFactory make_spare);

}  // namespace cllookahead
