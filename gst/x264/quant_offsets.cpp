#include "gst/x264/quant_offsets.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace cllookahead::x264 {

namespace {

constexpr double kBlockSize = GST_CL_LOOKAHEAD_BLOCK_SIZE;
constexpr float kLargestOffset = 51;

/// Fitted to encodes of real video. QP values are for a plan of kFittedStrength, and scale with it.
struct Tuning {
  /// On the plan's offsets. In theory a step of 3 QP halves a block's error, which makes it 1.5.
  double gain;
  /// How far a B-frame's offsets move toward those of the P-frame before.
  double b_frame_share;
  /// Noise makes prediction look worse than it is, so the propagation undervalues what lasts.
  double intra_offset;
  double p_offset;
  /// Propagation only lowers QPs. Adding this back gives a CRF value the quality it has in x264.
  double shift;
};

constexpr double kFittedStrength = 2;
constexpr Tuning kRateDistortionTuning{1.45, 0, -2.5, -0.5, 8.2};
/// The fast presets skip any block whose residual quantizes to nothing, without weighing the error.
/// Coarse B-frames then throw away what their fine references were paid for.
constexpr Tuning kFastTuning{1.3, 0.35, -2, 0, 8.4};

/// Where no B-frames are allowed, the frames planned as such stay somewhat coarser than the others.
constexpr float kShareWithoutBFrames = 0.6F;

/// Without its tree, x264 gives about 3 QP more quality for the same CRF value. Those presets are
/// chosen for speed, which finer quantizers cost, so this meets it halfway.
constexpr double kShiftWithoutTree = -1.5;

/// A shallower window finds less depending on a block, so less is to be added back.
double share_of_shift(unsigned depth) { return depth / (depth + 2.0); }

/// The analysed blocks that one macroblock covers, along one axis.
struct Footprint {
  int first = 0;
  std::vector<float> shares;  ///< They add up to 1.
};

/// `pixels` of the encoded picture show `length` analysed pixels from `start` on.
std::vector<Footprint> footprints(int macroblocks, int pixels, int start, int length) {
  const auto to_blocks = [&](double position) {
    return (start + position * length / pixels) / kBlockSize;
  };
  std::vector<Footprint> result(macroblocks);
  for (int i = 0; i < macroblocks; ++i) {
    // A row that is all padding, as interlacing can add, repeats the picture's last line.
    const double begin = to_blocks(std::min(i * kBlockSize, pixels - 1.0));
    const double end = to_blocks(std::min<double>((i + 1) * kBlockSize, pixels));
    result[i].first = static_cast<int>(begin);
    for (int block = result[i].first; block < end; ++block) {
      const double overlap = std::min(end, block + 1.0) - std::max<double>(begin, block);
      result[i].shares.push_back(static_cast<float>(overlap / (end - begin)));
    }
  }
  return result;
}

float harmless(float offset) {
  return std::isnan(offset) ? 0 : std::clamp(offset, -kLargestOffset, kLargestOffset);
}

}  // namespace

double duration_shift(double seconds) {
  constexpr double kQpPerHalving = 2.4;
  return kQpPerHalving * std::log2(0.04 / std::clamp(seconds, 0.01, 1.0));
}

std::vector<float> resample_offsets(GstBuffer* buffer, const MacroblockGrid& grid) {
  GstClLookaheadBlockInfo blocks;
  if (!gst_buffer_get_cl_lookahead_block_info(buffer, &blocks)) return {};
  GstVideoRectangle area;
  gst_cl_lookahead_block_info_get_visible_area(&blocks, buffer, &area);

  const auto across = footprints(grid.columns, grid.width, area.x, area.w);
  std::vector<float> result;
  result.reserve(static_cast<size_t>(grid.columns) * grid.rows);
  std::vector<float> line(blocks.columns);
  for (const Footprint& down : footprints(grid.rows, grid.height, area.y, area.h)) {
    std::ranges::fill(line, 0);
    const float* source = blocks.propagation_offsets + down.first * line.size();
    for (const float share : down.shares) {
      for (float& sum : line) sum += share * harmless(*source++);
    }
    for (const Footprint& span : across) {
      result.push_back(
          std::inner_product(span.shares.begin(), span.shares.end(), &line[span.first], 0.0F));
    }
  }
  return result;
}

QuantOffsets::QuantOffsets(const MacroblockGrid& grid, const OffsetContext& context)
    : grid_(grid), context_(context), last_anchor_(static_cast<size_t>(grid.columns) * grid.rows) {}

std::span<float> QuantOffsets::next(GstBuffer* buffer, FrameType type, FrameType planned,
                                    double seconds) {
  const Tuning& tuning = context_.weighs_rate ? kRateDistortionTuning : kFastTuning;
  offsets_ = resample_offsets(buffer, grid_);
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

  double level = tuning.shift * share_of_shift(context_.plan_depth);
  if (!context_.preset_has_tree) level += kShiftWithoutTree;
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

}  // namespace cllookahead::x264
