// Lets the CPU take over from a failed device in mid-stream, with the same results.
#pragma once

#include <functional>
#include <memory>

#include "engine/core/errors.hpp"
#include "engine/lookahead/back_end.hpp"

namespace cllookahead {

using SpareFactory = std::function<std::unique_ptr<LookaheadBackEnd>(const DeviceError& fault)>;

/// Passes every call to `first` until one throws DeviceError. Then it makes a spare, gives that the
/// frames and finalizations still open, and repeats the call.
std::unique_ptr<LookaheadBackEnd> with_failover(std::unique_ptr<LookaheadBackEnd> first,
                                                SpareFactory make_spare);

}  // namespace cllookahead
