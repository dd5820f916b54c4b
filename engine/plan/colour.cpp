#include "engine/plan/colour.hpp"

#include <algorithm>
#include <cmath>

#include "engine/plan/rate_model.hpp"

namespace cllookahead {
namespace {

constexpr int kRuns = 64;
constexpr int kLongestRun = 16;

/// Measures runs that are spread evenly over the plane. An anchor leaves its samples in `before`.
ColourLoad measure(const LumaView& plane, std::vector<uint8_t>& before, bool is_anchor) {
  const int length = std::min(kLongestRun, plane.size.width);
  const bool has_before = std::ssize(before) == int64_t{kRuns} * length;
  if (!has_before) is_anchor = true;
  before.resize(static_cast<size_t>(kRuns) * length);
  int detail = 0;
  int change = 0;
  int change_detail = 0;
  std::array<uint8_t, kLongestRun> row{};
  std::array<uint8_t, kLongestRun> below{};
  for (int run = 0; run < kRuns; ++run) {
    constexpr int kColumnStep = 25;  // Has no factor of the number of runs.
    const LumaView patch =
        plane.part(run * kColumnStep % kRuns * (plane.size.width - length + 1) / kRuns,
                   run * (plane.size.height - 1) / kRuns, {length, 2});
    read_row(patch, 0, row.data());
    read_row(patch, 1, below.data());
    uint8_t* old = &before[static_cast<size_t>(run) * length];
    for (int x = 0; x < length; ++x) {
      const int left = std::max(x - 1, 0);
      detail += std::abs(row[x] - below[x]) + std::abs(row[x] - row[left]);
      change += std::abs(row[x] - old[x]);
      change_detail += std::abs(row[x] - old[x] - (row[left] - old[left]));
    }
    if (is_anchor) std::copy_n(row.begin(), length, old);
  }
  const auto count = static_cast<double>(before.size());
  return {detail / count / 2, has_before ? change / count : 0,
          has_before ? change_detail / count : 0};
}

}  // namespace

ColourLoad ColourMeter::next(const LumaView& luma, const ChromaViews& chroma, FrameType type) {
  if (chroma[0].data == nullptr || chroma[0].size.height < 2) return {};
  const ColourLoad light = measure(luma, before_[0], !is_b(type));
  const ColourLoad blue = measure(chroma[0], before_[1], !is_b(type));
  const ColourLoad red = measure(chroma[1], before_[2], !is_b(type));
  // In ordinary footage, the two planes together vary less than the luma.
  const auto excess = [&](double ColourLoad::*part) {
    return std::max(blue.*part + red.*part - light.*part, 0.0) / 2;
  };
  const double change = blue.change + red.change;
  return {excess(&ColourLoad::detail), excess(&ColourLoad::change),
          excess(&ColourLoad::change_detail),
          change > 0 ? (blue.change_detail + red.change_detail) / change : 0};
}

// The chroma has the resolution that the analysis works at, so the formula for the luma's costs
// serves. No motion is searched: an encoder that finds some has bits to spare.
void ColourLoad::add_to(Demand& frame, FrameType type, Size size) const {
  if (detail == 0 && change == 0) return;
  constexpr double kCostOfDifference = 128;  // A block's SATD over its mean difference.
  const double residual = is_intra(type) ? detail : std::min(change, detail + change / 8);
  const auto cost_of = [&](double difference) {
    return static_cast<uint64_t>(kCostOfDifference * difference * counted_blocks(size));
  };
  if (residual > 0) {
    const FrameTotals totals{type, size, cost_of(residual), cost_of(std::max(detail, residual)),
                             frame.seconds};
    // The formula is not fitted to less than a picture's usual noise.
    frame.bits.add(guess_curve(totals, size), std::min(residual, 1.0));
  }
  frame.error.raise_to(Demand::typical(1, frame.seconds).error,
                       std::min(std::max(detail, residual), 1.0));
}

}  // namespace cllookahead
