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
  // Twelve 1080p frames fill a large GPU, and give sixteen cores enough to share. With smaller
  // ones, a device is limited by the launches of each batch.
  const bool is_small = int64_t{2} * size.width * size.height <= 1920 * 1080;
  const int batch = on_device && is_small ? 16 : frames_like_1080p(12, size);
  // A device is asked for results two batches later. After one, it would still be at work on them,
  // and then be idle while the next are planned.
  return {.batch = batch,
          .copying = on_device ? batch : 0,
          .running = on_device ? 2 * batch : 0,
          .previewed = batch,
          .window = undecided,
          .kept = on_device ? 2 * batch : batch,
          .lead = batch};
}

}  // namespace cllookahead
