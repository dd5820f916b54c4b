// The lookahead engine's public interface.
#pragma once

#include "engine/core/resources.hpp"
#include "engine/core/worker.hpp"
#include "engine/lookahead/results.hpp"
#include "engine/lookahead/settings.hpp"

namespace cllookahead {

/// Analyses and plans frames. The first, and the first after a reset, is an IDR. Frames pushed
/// after a drain continue the same GOP.
class Lookahead : public Worker<InputFrame, FrameResult> {
 public:
  /// Builds the programs and reserves the memory, so that most faults show before the first frame.
  Lookahead(Size size, const LookaheadSettings& settings, const Resources& resources);
};

}  // namespace cllookahead
