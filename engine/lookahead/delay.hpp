// How many frames the lookahead holds. All inline, so that a plugin can ask without linking OpenCL.
#pragma once

#include "engine/core/pacing.hpp"
#include "engine/lookahead/scenes/scene_detector.hpp"

namespace cllookahead {

/// Frames from one pass over the window to the next. Each frame is then in about four passes at any
/// depth, and the delay is a third longer than the depth.
inline int planning_interval(const PlanSettings& settings) {
  return std::max(settings.depth / 3, 1);
}

/// How many frames must follow a frame before it is finalized. Its whole mini-GOP is finalized with
/// it, so from kFullDepth on, the mini-GOP's last frame must also see past the longest flash.
inline int frames_ahead(const PlanSettings& settings) {
  if (settings.depth < SceneDetector::kFullDepth) return settings.depth;
  return std::max(settings.depth, settings.longest_b_run() + SceneDetector::kMaxFlashFrames + 1);
}

/// The most frames that must follow one before it is finalized.
inline int planning_delay(const PlanSettings& settings) {
  return frames_ahead(settings) + planning_interval(settings) - 1;
}

/// Its `delay()` is that of an engine with these settings: 0 at depth 0.
inline Pacing lookahead_pacing(Size size, const PlanSettings& plan, bool live, bool on_device) {
  const int undecided = planning_delay(plan);
  if (live || plan.depth == 0) return {.window = undecided};
  // Twelve 1080p frames fill a large GPU, and give sixteen cores enough to share.
  const int batch = frames_like_1080p(12, size);
  const int lag = on_device ? batch : 0;
  // While one batch is planned, the one before is being finalized.
  return {.batch = batch,
          .copying = lag,
          .running = lag,
          .previewed = batch,
          .window = undecided,
          .kept = batch,
          .lead = batch};
}

}  // namespace cllookahead
