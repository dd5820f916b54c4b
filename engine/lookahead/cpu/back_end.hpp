// The back end on the CPU: what runs without a GPU, and the reference for testing the kernels.
#pragma once

#include <memory>

#include "engine/lookahead/back_end.hpp"
#include "engine/lookahead/cpu/routines.hpp"

namespace cllookahead::cpu {

/// Throws MemoryError.
std::unique_ptr<LookaheadBackEnd> make_lookahead_back_end(
    const BackEndConfig& config, const Routines& routines = *supported_routines().front());

}  // namespace cllookahead::cpu
