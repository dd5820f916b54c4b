// Keeps what one back end needs to take a lookahead over from another.
#pragma once

#include <memory>

#include "engine/core/failover.hpp"
#include "engine/lookahead/back_end.hpp"

namespace cllookahead {

/// A Failover whose replay is the frames that can still be referenced, and the open finalizations.
std::unique_ptr<LookaheadBackEnd> with_replay(const Resources& resources,
                                              BackEndMakers<LookaheadBackEnd> make);

}  // namespace cllookahead
