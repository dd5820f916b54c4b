// What the motion estimator is given. Its results depend on these, and on nothing else.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "engine/core/luma.hpp"
#include "engine/core/vector.hpp"

namespace cllookahead::motion {

inline constexpr int kMaxRadius = 64;

/// Each value is the log2 of its unit in quarter pixels.
enum class Precision { kQuarter, kHalf, kWhole, kDouble };

enum class Distortion { kSad, kHadamard };

enum class Penalty { kNone, kLow, kNormal, kHigh };

/// The share of the frame after in a blend.
enum class BlendWeight { kQuarter, kThird, kHalf, kTwoThirds, kThreeQuarters };

struct Region {
  int x = 0;
  int y = 0;
  int width = 0;  ///< 0 reaches the picture's edge.
  int height = 0;
  bool operator==(const Region&) const = default;
};

struct MotionSettings {
  int block_size = 16;                        ///< 16, 8 or 4.
  Precision precision = Precision::kQuarter;  ///< Not kDouble.
  int radius = 4;                             ///< In whole pixels.
  Distortion distortion = Distortion::kSad;
  Penalty penalty = Penalty::kLow;
  Precision cost_precision = Precision::kQuarter;
  Region region;
  bool bidirectional = false;
  BlendWeight weight = BlendWeight::kHalf;
  bool intra = false;
  bool operator==(const MotionSettings&) const = default;
};

/// `vectors` has a fixed number of entries for each macroblock of the region, and `counts` says how
/// many of them are used. Both are empty if nothing is requested.
struct VectorSets {
  std::span<const uint8_t> counts;
  std::span<const Vector> vectors;
};

struct Request {
  VectorSets predictors;           ///< [macroblock][8]
  VectorSets backward_predictors;  ///< [macroblock][8]
  VectorSets skips;                ///< [macroblock][8][check block]
  VectorSets pairs;                ///< [macroblock][4][check block][before, after]
  int check_block_size = 16;       ///< 16 or 8.
};

/// The pixels and the request must stay valid until the frame's result is popped.
struct Input {
  LumaView luma;
  std::vector<Vector> coarse_vectors;  ///< From the lookahead, one a macroblock; may be empty.
  Request request;
};

}  // namespace cllookahead::motion
