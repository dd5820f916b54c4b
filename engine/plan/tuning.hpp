// How far each codec should follow the plan's offsets. The constants are fitted to encodes of real
// video, and need no library, so that whatever prepares or predicts an encode can use them.
#pragma once

#include "engine/plan/preset.hpp"

namespace cllookahead {

/// QP values are for a plan of the default propagation strength, and scale with it.
struct OffsetTuning {
  /// On the plan's offsets. In theory a step of 3 QP halves a block's error, which makes it 1.5.
  double gain = 1;
  /// How far a B-frame's offsets move toward those of the P-frame before, from 0 to 1.
  double b_frame_share = 0;
  /// Noise makes prediction look worse than it is, so the propagation undervalues what lasts.
  double intra_offset = 0;
  double p_offset = 0;
  /// Propagation only lowers QPs. Adding this back gives a CRF value its usual quality.
  double shift = 0;
  /// Added whatever the plan's depth.
  double fixed_shift = 0;
  bool operator==(const OffsetTuning&) const = default;
};

/// `has_rd`: x264 chooses modes by rate and distortion, as from the preset `fast` on.
/// `preset_has_mbtree`: stock x264 would propagate too, as from `veryfast` on.
constexpr OffsetTuning x264_tuning(bool has_rd, bool preset_has_mbtree) {
  constexpr OffsetTuning kRateDistortion{1.45, 0, -2.5, -0.5, 8.2};
  // The fast presets skip any block whose residual quantizes to nothing, without weighing the
  // error. Coarse B-frames then throw away what their fine references were paid for.
  constexpr OffsetTuning kFast{1.3, 0.35, -2, 0, 8.4};
  OffsetTuning tuning = has_rd ? kRateDistortion : kFast;
  // Without MB-tree, x264 gives about 3 QP more quality for the same CRF value. Those presets are
  // chosen for speed, which finer quantizers cost, so this meets it halfway.
  if (!preset_has_mbtree) tuning.fixed_shift = -1.5;
  return tuning;
}

constexpr OffsetTuning x264_tuning(Preset preset) {
  return x264_tuning(preset >= Preset::kFast, preset_has_mbtree(preset));
}

inline constexpr OffsetTuning kX265Tuning{1.25, 0, -2.6, -0.7, 9.4};

}  // namespace cllookahead
