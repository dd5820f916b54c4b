// Prefetches a row of blocks. The hardware prefetcher misses reads that hop between eight rows of
// pixels, though those rows are contiguous.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/lookahead/model.h"

namespace cllookahead::cpu {

/// A burst of prefetches would stall, so each block of the present row asks for its own share.
class NextRow {
 public:
  static constexpr int kLine = 64;  ///< Of the cache, and as large as a block.

  /// For blocks `first` up to `first + count`, of the row that starts at pixel row `top`.
  [[gnu::always_inline]] NextRow(const uint8_t* frame, const model::Level& level, int top,
                                 int first, int count, int planes)
      : lines_(frame + level.origin +
               model::clamp(top, 0, model::kBlock * level.rows) * level.stride + kLine * first),
        plane_bytes_(level.plane_bytes),
        planes_(planes) {
    if (first + count < level.columns) return;
    for (int i = 0; i < 2 * model::kPad / model::kBlock; ++i) prefetch(count + i);
  }

  [[gnu::always_inline]] void prefetch(int block) const {
    for (int plane = 0; plane < planes_; ++plane)
      __builtin_prefetch(lines_ + plane * plane_bytes_ + kLine * block, 0, 2);
  }

 private:
  const uint8_t* lines_;
  ptrdiff_t plane_bytes_;
  int planes_;
};

}  // namespace cllookahead::cpu
