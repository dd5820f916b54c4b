// The peer: libx264's fast first pass, which is its lookahead and the least encoding around it.
#pragma once

#include "engine/lookahead/settings.hpp"
#include "tools/bench/throughput.hpp"

namespace cllookahead::bench {

/// The medium preset with the depth, B-frames and B-frame decision of `plan`. 0 threads is x264's
/// own choice. Throws std::runtime_error, also if x264 finds no device for `opencl`.
Throughput measure_x264(const Footage& footage, const PlanSettings& plan, int threads, bool opencl,
                        RunLength length);

}  // namespace cllookahead::bench
