// Weighs the evidence for a hard cut.
#pragma once

#include <cstdint>

#include "engine/lookahead/scenes/history.hpp"

namespace cllookahead::scenes {

/// How many frames to either side a cut is compared with.
inline constexpr int kCutReach = 8;

/// The least strength that is a cut, at a sensitivity of 1 to 100.
constexpr int cut_threshold(int sensitivity) { return kWhole / 2 + 100 * kWhole / sensitivity; }

/// Whether it is a cut at the default sensitivity, which all other verdicts go by. So a higher
/// sensitivity only ever adds cuts.
inline bool is_plain_cut(const Observation& seen) {
  return seen.cut_strength >= cut_threshold(PlanSettings{}.scenecut);
}

/// Whether `frame` may show something else than the frame before, whatever their neighbours do.
bool breaks_picture(const History& history, int64_t frame);

/// How many times more abrupt the step to `frame` is than those around it; 0 if it is no break.
int cut_strength(const History& history, int64_t frame);

}  // namespace cllookahead::scenes
