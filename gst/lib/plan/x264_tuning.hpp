// How far libx264 should follow the offsets. It needs no libx264, so that whatever prepares or
// predicts an x264 encode can use it.
#pragma once

#include "gst/lib/plan/quant_offsets.hpp"

namespace cllookahead {

/// `weighs_rate`: x264 chooses modes by rate and distortion, as from the preset `fast` on.
/// `preset_has_tree`: stock x264 would propagate too, as from `veryfast` on.
constexpr OffsetTuning x264_tuning(bool weighs_rate, bool preset_has_tree) {
  constexpr OffsetTuning kRateDistortion{1.45, 0, -2.5, -0.5, 8.2};
  // The fast presets skip any block whose residual quantizes to nothing, without weighing the
  // error. Coarse B-frames then throw away what their fine references were paid for.
  constexpr OffsetTuning kFast{1.3, 0.35, -2, 0, 8.4};
  OffsetTuning tuning = weighs_rate ? kRateDistortion : kFast;
  // Without its tree, x264 gives about 3 QP more quality for the same CRF value. Those presets are
  // chosen for speed, which finer quantizers cost, so this meets it halfway.
  if (!preset_has_tree) tuning.fixed_shift = -1.5;
  return tuning;
}

}  // namespace cllookahead
