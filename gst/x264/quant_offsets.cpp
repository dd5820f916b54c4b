#include "gst/x264/quant_offsets.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace cllookahead::x264 {

namespace {

constexpr double kBlockSize = GST_CL_LOOKAHEAD_BLOCK_SIZE;
constexpr float kLargestOffset = 51;

/// Propagation only ever lowers QPs. This much for each unit of strength is added back, so that a
/// CRF value gives the quality that it gives in x264.
constexpr double kShiftPerStrength = 2.7;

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

/// x264's CRF lowers the quality of frames that are seen for less time than at 25 a second.
double duration_shift(double seconds) {
  constexpr double kQpPerHalving = 2.4;
  return kQpPerHalving * std::log2(0.04 / std::clamp(seconds, 0.01, 1.0));
}

}  // namespace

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

QuantOffsets::QuantOffsets(const MacroblockGrid& grid, const OffsetScaling& scaling)
    : grid_(grid), scaling_(scaling), last_anchor_(static_cast<size_t>(grid.columns) * grid.rows) {}

std::span<float> QuantOffsets::next(GstBuffer* buffer, FrameType type, FrameType planned,
                                    double seconds) {
  offsets_ = resample_offsets(buffer, grid_);
  // A frame that a repair has made a reference was planned with little depending on it. The last
  // I- or P-frame is the best guess at what now does.
  const bool promoted = is_b(planned) && type < planned;
  double share = 1;
  if (offsets_.empty() || promoted) {
    offsets_ = last_anchor_;
    share = type == GST_CL_LOOKAHEAD_FRAME_B ? 0 : type == GST_CL_LOOKAHEAD_FRAME_BREF ? 0.4 : 1;
  } else {
    if (!is_b(planned)) last_anchor_ = offsets_;
    if (type == GST_CL_LOOKAHEAD_FRAME_B && type != planned) share = 0;
  }

  const double shift = kShiftPerStrength * scaling_.plan_strength + duration_shift(seconds);
  for (float& offset : offsets_) {
    offset = static_cast<float>(scaling_.gain * (share * offset + shift));
  }
  return offsets_;
}

}  // namespace cllookahead::x264
