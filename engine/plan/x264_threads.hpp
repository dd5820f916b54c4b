// How many frames libx264 codes at once.
#pragma once

#include <algorithm>

namespace cllookahead {

/// `threads` is the user's number, or 0 for half again as many as there are cores. Each needs two
/// rows of blocks.
constexpr int x264_frame_threads(int threads, int cores, int height) {
  return std::clamp(threads > 0 ? threads : cores * 3 / 2, 1, std::max((height + 15) / 32, 1));
}

}  // namespace cllookahead
