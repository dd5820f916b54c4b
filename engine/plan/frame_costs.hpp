// How well a frame is predicted from the one before.
#pragma once

#include <cstdint>

namespace cllookahead {

struct FrameCosts {
  uint64_t intra = 0;
  uint64_t from_previous = 0;  ///< As a P-frame on the frame before; `intra` without one.

  [[nodiscard]] bool saves_less_than(double share) const {
    return static_cast<double>(from_previous) > (1 - share) * static_cast<double>(intra);
  }
  /// Prediction saves next to nothing.
  [[nodiscard]] bool is_nearly_intra() const { return saves_less_than(0.1); }
  /// It saves so little that a next frame which is nearly all intra is nothing new.
  [[nodiscard]] bool is_poorly_predicted() const { return saves_less_than(0.25); }
};

}  // namespace cllookahead
