// Halves a picture several times faster than FFmpeg's scaler does.
#pragma once

#include "tools/cllookahead/media/ffmpeg.hpp"

namespace cllookahead::program {

/// Even, so that each chroma sample has four to come from.
constexpr int halved_side(int side) { return side / 4 * 2; }

/// For planar YUV. Each sample is the mean of four.
FramePtr halved(const AVFrame& frame);

}  // namespace cllookahead::program
