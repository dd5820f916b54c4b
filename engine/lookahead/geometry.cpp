#include "engine/lookahead/geometry.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "kernels/lookahead/model.h"

namespace cllookahead {
namespace {

using namespace model;

constexpr int kCacheLine = 64;

ExportLayout lay_out_results(const Level& level) {
  const int blocks = block_count(level);
  int end = 0;
  const auto append = [&](size_t item_bytes, int count) {
    return std::exchange(end, end + static_cast<int>(item_bytes) * count);
  };
  // Wider items come first, which keeps every array aligned.
  return {.motion = append(sizeof(Vector), blocks),
          .forward_motion = append(sizeof(Vector), blocks),
          .backward_motion = append(sizeof(Vector), blocks),
          .coding_motion = append(sizeof(Vector), 2 * blocks),
          .aq_offsets = append(sizeof(float), blocks),
          .propagation_offsets = append(sizeof(float), blocks),
          .row_costs = append(sizeof(uint32_t), level.rows),
          .intra_costs = append(sizeof(uint16_t), blocks),
          .inter_costs = append(sizeof(uint16_t), blocks),
          .modes = append(sizeof(BlockMode), blocks),
          .bytes = round_up(end, kCacheLine)};
}

RowSet choose_sample(const Level& level) {
  constexpr int kMinBlocks = 128;
  constexpr int kMinRows = 6;
  const int counted = level.rows - 2 * uncounted_border(level);
  const int count = std::min(std::max(divide_up(kMinBlocks, level.columns), kMinRows), counted);
  const int step = counted / count;
  return {.first = (level.rows - 1 - (count - 1) * step) / 2, .count = count, .step = step};
}

template <typename Item>
std::span<const Item> items_at(const std::byte* start, size_t count) {
  return {reinterpret_cast<const Item*>(start), count};
}

int to_q8(double value) { return static_cast<int>(std::lround(value * 256)); }

}  // namespace

Geometry::Geometry(Size picture) : size(picture) {
  for (int index = 0; index < kLevels; ++index) {
    Level& level = levels[index];
    level.columns = divide_up(size.width, kSourceBlock << index);
    level.rows = divide_up(size.height, kSourceBlock << index);
    level.width = divide_up(size.width, 2 << index);
    level.height = divide_up(size.height, 2 << index);
    level.stride = level.columns * kBlock + 2 * kPad;
    level.origin = frame_bytes + kPad * level.stride + kPad;
    level.plane_bytes = round_up(level.stride * (level.rows * kBlock + 2 * kPad), kCacheLine);
    frame_bytes += level.plane_bytes * (index == 0 ? kPhases : 1);
  }
  staged_stride = round_up((base().columns + 1) * kSourceBlock, kCacheLine);
  results = lay_out_results(base());
  sample = choose_sample(base());
}

BlockResults Geometry::view_results(std::shared_ptr<const std::byte[]> bytes) const {
  const std::byte* start = bytes.get();
  return {.columns = base().columns,
          .rows = base().rows,
          .motion = items_at<Vector>(start + results.motion, blocks()),
          .forward_motion = items_at<Vector>(start + results.forward_motion, blocks()),
          .backward_motion = items_at<Vector>(start + results.backward_motion, blocks()),
          .coding_motion = items_at<Vector>(start + results.coding_motion, 2 * blocks()),
          .aq_offsets = items_at<float>(start + results.aq_offsets, blocks()),
          .propagation_offsets = items_at<float>(start + results.propagation_offsets, blocks()),
          .row_costs = items_at<uint32_t>(start + results.row_costs, base().rows),
          .intra_costs = items_at<uint16_t>(start + results.intra_costs, blocks()),
          .inter_costs = items_at<uint16_t>(start + results.inter_costs, blocks()),
          .modes = items_at<BlockMode>(start + results.modes, blocks()),
          .owner = std::move(bytes)};
}

FixedPointSettings::FixedPointSettings(const AnalysisSettings& settings)
    : scan_radius(divide_up(settings.search_range, 1 << kLevels)),
      aq_strength(to_q8(settings.aq_strength)),
      propagation_strength(to_q8(settings.propagation_strength)) {}

}  // namespace cllookahead
