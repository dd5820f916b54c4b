// The device's back end for a stream with no delay, which it runs in a StreamGroup.
#pragma once

#include <memory>
#include <string_view>

#include "engine/core/resources.hpp"
#include "engine/lookahead/back_end.hpp"

namespace cllookahead::opencl {

/// Its costs must be whole, and its finalizations of one frame with no waves.
std::unique_ptr<LookaheadBackEnd> make_grouped_back_end(std::string_view program,
                                                        const BackEndConfig& config,
                                                        const Resources& resources);

}  // namespace cllookahead::opencl
