// Finds a change of light between two frames, from a few thousand pixels of each.
#pragma once

#include <array>
#include <cstdint>

#include "engine/core/luma.hpp"
#include "kernels/records.h"

namespace cllookahead {

/// The brightness of short runs of pixels, spread over the picture.
class LightSample {
 public:
  static constexpr int kMaxRuns = 384;

  LightSample() = default;
  explicit LightSample(const LumaView& luma);

  /// How this frame's light differs from that of `reference`, a picture of the same size.
  [[nodiscard]] model::Light against(const LightSample& reference) const;

 private:
  std::array<int16_t, kMaxRuns> sums_{};  ///< Row by row.
  int count_ = 0;
};

}  // namespace cllookahead
