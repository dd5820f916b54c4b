// The quartets that the intra predictions consist of: four samples side by side, as in one row of a
// quadrant. About half of them recur in other rows or modes.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "kernels/prediction.h"

namespace cllookahead::cpu {

struct IntraQuartets {
  // The samples are the filtered taps in diagonal_tap's order, then the edge, DC and the plane.
  static constexpr int kEdge = 2 * model::kEdgeLength;
  static constexpr int kMean = kEdge + model::kEdgeLength;
  static constexpr int kPlane = kMean + 1;
  static constexpr int kSamples = kPlane + model::kBlock * model::kBlock;
  /// Down a block's left half, and then down its right.
  static constexpr int kInBlock = 2 * model::kBlock;

  static constexpr int sample_at(int mode, int x, int y) {
    using namespace model;
    if (mode == kIntraDc) return kMean;
    if (mode == kIntraHorizontal) return kEdge + kEdgeCorner - 1 - y;
    if (mode == kIntraVertical) return kEdge + kEdgeTop + x;
    if (mode == kIntraPlane) return kPlane + y * kBlock + x;
    return diagonal_tap(mode, x, y);
  }

  constexpr IntraQuartets() {
    for (int mode = 0; mode < model::kIntraModes; ++mode) {
      for (int i = 0; i < kInBlock; ++i) {
        std::array<int, 4>& next = samples[count];
        for (int x = 0; x < 4; ++x)
          next[x] = sample_at(mode, i / model::kBlock * 4 + x, i % model::kBlock);
        of_mode[mode][i] = std::ranges::find(samples, next) - samples.begin();
        if (of_mode[mode][i] == count) ++count;
      }
    }
  }

  int count = 0;
  std::array<std::array<int, 4>, model::kIntraModes * kInBlock> samples{};  ///< Of each quartet.
  std::array<std::array<uint8_t, kInBlock>, model::kIntraModes> of_mode{};
};

inline constexpr IntraQuartets kIntraQuartets;

}  // namespace cllookahead::cpu
