// All that the detector reads of a frame. It is small, so it can be kept after the frame has gone.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "engine/lookahead/back_end.hpp"

namespace cllookahead::scenes {

/// A rectangle of a sketch's luma.
struct Area {
  int left = 0;
  int top = 0;
  Size size;
  bool operator==(const Area&) const = default;
};

/// The back end's costs. The modes' fixed penalties are taken out, so that flat blocks count for
/// nothing.
struct Prediction {
  int blocks = 0;
  int64_t detail = 0;    ///< The intra cost.
  int64_t residual = 0;  ///< What is left of it after prediction from the frame before.
  int64_t still = 0;     ///< What that prediction saves in blocks that stand still.
  int64_t intra_blocks = 0;
  int64_t motion = 0;  ///< The summed lengths of the vectors.
  int64_t vector_bits = 0;

  /// The share of the detail that is predicted, in 1024ths.
  [[nodiscard]] int predicted() const {
    return static_cast<int>(1024 * (detail - residual) / (detail + blocks));
  }
  /// The same without what stands still, which may be a panel that outlasts every cut.
  [[nodiscard]] int predicted_in_motion() const {
    return static_cast<int>(1024 * (detail - residual - still) / (detail - still + blocks));
  }
};

struct Sketch {
  static constexpr Size kChromaSize{32, kChromaRowsRead};
  using Chroma = std::array<uint8_t, kChromaSize.width * kChromaSize.height>;

  Size size;
  std::vector<uint8_t> luma;  ///< Row-major means of squares of up to 16x16 pixels.
  std::array<Chroma, 2> chroma;
  Prediction prediction;
};

class Sketcher {
 public:
  Sketcher(LookaheadBackEnd& back_end, Size size);

  /// The back end's part of the next frame's sketch. It must have that frame, and the one before.
  Sketch begin_next();
  /// Adds what is read from the frame's pixels. Any thread may call it.
  void complete(const InputFrame& input, Sketch& sketch) const;

 private:
  Prediction predict(int64_t frame);

  LookaheadBackEnd& back_end_;
  model::Level grid_;
  int square_;  ///< The side of a sketch's sample, in pixels.
  int64_t next_frame_ = 0;
};

}  // namespace cllookahead::scenes
