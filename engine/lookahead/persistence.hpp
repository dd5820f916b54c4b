// Steadies the offsets of a plan that looks no way ahead.
#pragma once

#include <span>

#include "engine/lookahead/results.hpp"

namespace cllookahead {

/// At depth 0 a back end tells how long a block will last from one frame's costs alone. This blends
/// that with the same block's past, along its vectors. It works in integers on the host, so the
/// result is the same for every back end, and survives a change of back end.
class Persistence {
 public:
  explicit Persistence(double propagation_strength) : strength_(propagation_strength) {}

  /// For each frame in display order. Replaces its propagation offsets if its depth is 0.
  void steady(FrameResult& result);

 private:
  double strength_;
  BlockResults last_;
};

}  // namespace cllookahead
