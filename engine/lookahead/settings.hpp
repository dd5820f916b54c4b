// Everything that a user can set. The results depend on these and on the frames, nothing else.
#pragma once

namespace cllookahead {

inline constexpr int kMaxDepth = 250;
inline constexpr int kMaxBFrames = 16;
inline constexpr int kMinSearchRange = 16;
inline constexpr int kMaxSearchRange = 512;
inline constexpr int kMaxLambda = 64;
inline constexpr double kMaxAqStrength = 3.0;
inline constexpr double kMaxPropagationStrength = 5.0;

struct AnalysisSettings {
  int search_range = 128;  ///< Full-size pixels that the exhaustive coarse search covers.
  int lambda = 3;          ///< Cost of one bit of vector; 0 to kMaxLambda.
  int intra_modes = 10;    ///< 10 or 8.
  double aq_strength = 1.0;
  bool fade_weights = true;
  bool weighted_bipred = true;  ///< Blend by distance; otherwise half and half.
  double propagation_strength = 2.0;

  bool operator==(const AnalysisSettings&) const = default;
};

enum class BAdapt { kNone, kFast, kTrellis };

struct PlanSettings {
  int depth = 60;
  int bframes = 3;  ///< Clamped to `depth`.
  BAdapt b_adapt = BAdapt::kTrellis;
  bool b_pyramid = true;
  int b_bias = 0;     ///< -90 to 100; higher gives more B-frames.
  int scenecut = 40;  ///< Sensitivity, 0 to 100. At 0 cuts are still reported, but get no keyframe.
  int key_int_min = 12;
  int key_int_max = 250;  ///< 0 is no limit. Overrules the minimum.
  bool transition_keyframes = true;

  [[nodiscard]] int longest_b_run() const { return bframes < depth ? bframes : depth; }
  bool operator==(const PlanSettings&) const = default;
};

struct LookaheadSettings {
  AnalysisSettings analysis;
  PlanSettings plan;

  bool operator==(const LookaheadSettings&) const = default;
};

}  // namespace cllookahead
