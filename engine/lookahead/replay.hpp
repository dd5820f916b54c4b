// Keeps what the CPU needs to take a lookahead over from a failed device.
#pragma once

#include <memory>

#include "engine/core/failover.hpp"
#include "engine/lookahead/back_end.hpp"

namespace cllookahead {

using MakeLookaheadBackEnd = Failover<LookaheadBackEnd>::Make;

/// A Failover whose replay is the frames that can still be referenced, and the open finalizations.
std::unique_ptr<LookaheadBackEnd> with_replay(const Resources& resources,
                                              const MakeLookaheadBackEnd& on_device,
                                              MakeLookaheadBackEnd on_cpu);

}  // namespace cllookahead
