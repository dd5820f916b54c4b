// What the lookahead is given: settings and frames. Its results depend on nothing else.
#pragma once

#include "engine/core/luma.hpp"

#include "engine/plan/frame_type.hpp"

namespace cllookahead {

inline constexpr int kMaxDepth = 250;
inline constexpr int kMinSearchRange = 16;
inline constexpr int kMaxSearchRange = 512;
inline constexpr int kMaxLambda = 64;
inline constexpr double kMaxAqStrength = 3.0;
inline constexpr double kMaxPropagationStrength = 5.0;

struct AnalysisSettings {
  int search_range = 128;    ///< Full-size pixels that the exhaustive coarse search covers.
  int lambda = 3;            ///< The SATD cost of one motion vector bit; 0 to kMaxLambda.
  int intra_modes = 10;      ///< 10 or 8.
  double aq_strength = 1.0;  ///< QP for each doubling of a block's energy.
  bool fade_weights = true;
  bool weighted_bipred = true;        ///< Blend by distance; otherwise half and half.
  double propagation_strength = 2.0;  ///< MB-tree: QP for each doubling of importance.

  bool operator==(const AnalysisSettings&) const = default;
};

enum class BAdapt { kNone, kFast, kTrellis };

/// What gives a frame a keyframe that none is due for.
enum class KeyframesBy { kShots, kCost };

struct PlanSettings {
  int depth = 60;   ///< In frames, like `bframes` and the keyframe intervals.
  int bframes = 3;  ///< Clamped to `depth`.
  BAdapt b_adapt = BAdapt::kTrellis;
  bool b_pyramid = true;
  int b_bias = 0;     ///< -90 to 100; higher gives more B-frames.
  int scenecut = 40;  ///< Sensitivity, 0 to 100. At 0 cuts are still reported, but get no keyframe.
  int key_int_min = 12;
  int key_int_max = 250;  ///< 0 is no limit. Overrules the minimum.
  bool transition_keyframes = true;
  KeyframesBy keyframes_by = KeyframesBy::kShots;

  [[nodiscard]] int longest_b_run() const { return bframes < depth ? bframes : depth; }
  bool operator==(const PlanSettings&) const = default;
};

struct LookaheadSettings {
  AnalysisSettings analysis;
  PlanSettings plan;

  bool operator==(const LookaheadSettings&) const = default;
};

struct InputFrame {
  LumaView luma;
  int64_t duration_ns = 0;  ///< 0 if unknown.
  bool keyframe = false;    ///< Forced, or on the segment grid: an IDR whatever the minimum says.
  int frames_to_keyframe = 0;  ///< How far ahead the next such frame is expected; 0 if none is.
  ChromaViews chroma = {};
};

}  // namespace cllookahead
