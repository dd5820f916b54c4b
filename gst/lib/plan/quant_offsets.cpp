#include "gst/lib/plan/quant_offsets.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace cllookahead {

namespace {

constexpr double kFittedStrength = 2;

/// Where no B-frames are allowed, the frames planned as such stay somewhat coarser than the others.
constexpr float kShareWithoutBFrames = 0.6F;

/// A shallower window finds less depending on a block, so less is to be added back.
double share_of_shift(unsigned depth) { return depth / (depth + 2.0); }

}  // namespace

double duration_shift(double seconds) {
  constexpr double kQpPerHalving = 2.4;
  return kQpPerHalving * std::log2(0.04 / std::clamp(seconds, 0.01, 1.0));
}

QuantOffsets::QuantOffsets(const OffsetGrid& grid, const OffsetContext& context)
    : grid_(grid), context_(context), last_anchor_(grid.blocks()) {}

std::span<float> QuantOffsets::next(std::vector<float> planned_offsets, PictureType type,
                                    PictureType planned, double seconds) {
  const OffsetTuning& tuning = context_.tuning;
  offsets_ = std::move(planned_offsets);
  if (!offsets_.empty() && !is_b(planned)) last_anchor_ = offsets_;

  // A repair may have changed what depends on the frame. The last I- or P-frame is the best guess.
  const bool promoted = is_b(planned) && type < planned;
  const bool demoted = type == GST_CL_LOOKAHEAD_FRAME_B && planned != type;
  if (offsets_.empty() || promoted || demoted) {
    constexpr float kShares[] = {1, 1, 1, 0.4F, 0};  // By type.
    const float share = type == GST_CL_LOOKAHEAD_FRAME_P && !context_.has_b_frames
                            ? kShareWithoutBFrames
                            : kShares[type];
    offsets_ = last_anchor_;
    for (float& offset : offsets_) offset *= share;
  }

  double level = tuning.shift * share_of_shift(context_.plan_depth) + tuning.fixed_shift;
  if (!is_b(type))
    level += type == GST_CL_LOOKAHEAD_FRAME_P ? tuning.p_offset : tuning.intra_offset;
  level = level * context_.plan_strength / kFittedStrength + duration_shift(seconds);

  const double toward_anchor = is_b(type) ? tuning.b_frame_share : 0;
  for (size_t i = 0; i < offsets_.size(); ++i) {
    const double offset = offsets_[i] + toward_anchor * (last_anchor_[i] - offsets_[i]);
    offsets_[i] = static_cast<float>(context_.qcomp_gain * (tuning.gain * offset + level));
  }
  return offsets_;
}

}  // namespace cllookahead
