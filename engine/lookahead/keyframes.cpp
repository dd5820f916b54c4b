#include "engine/lookahead/keyframes.hpp"

#include <algorithm>

#include "engine/lookahead/scenes/scene_detector.hpp"
#include "engine/plan/tuning.hpp"

namespace cllookahead {
namespace {

/// Whether a grid or forced keyframe follows the first of `frames` by less than `distance` frames.
/// Beyond the newest frame, its `frames_to_keyframe` is used.
bool keyframe_within(std::span<const PlannedFrame> frames, int distance) {
  const int arrived = static_cast<int>(frames.size());
  for (int ahead = 1; ahead < std::min(distance, arrived); ++ahead) {
    if (frames[ahead].input.keyframe) return true;
  }
  const int64_t forecast = frames.back().input.frames_to_keyframe;
  return forecast > 0 && arrived - 1 + forecast < distance;
}

/// A transition gets one keyframe, on its last frame. It gets none if it ends with the stream, or
/// if a cut follows within key-int-min and would lose its own keyframe.
bool starts_shot(std::span<const PlannedFrame> frames, const PlanSettings& settings) {
  const SceneMarks& scene = frames.front().scene;
  if (!scene.transition_end || !settings.transition_keyframes) return scene.cut;
  const auto near = frames.first(std::min<size_t>(frames.size(), settings.key_int_min));
  return frames.size() > 1 && std::ranges::none_of(near, &SceneMarks::cut, &PlannedFrame::scene);
}

/// A keyframe in a picture that mostly stays codes it all again. In a flash, it throws away the
/// picture that returns. In noise, each frame is nearly all intra, and only the first gets one.
bool is_cheap_as_keyframe(const PlannedFrame& frame) {
  if (!frame.scene.cut) {
    return frame.costs.is_nearly_intra() && !frame.follows_intra_like && !frame.scene.flash;
  }
  return frame.costs.is_nearly_intra() || frame.costs.saves_less_than(tunings().keyframes.at_cut);
}

bool wants_intra(std::span<const PlannedFrame> frames, const PlanSettings& settings) {
  return settings.scenecut > 0 &&
         (settings.keyframes_by == KeyframesBy::kCost ? is_cheap_as_keyframe(frames.front())
                                                      : starts_shot(frames, settings));
}

/// How far ahead the last cut within a flash's length is, if it would lose its keyframe; else 0.
size_t close_cut(std::span<const PlannedFrame> frames, const PlanSettings& settings) {
  const int reach = std::min({SceneDetector::kMaxFlashFrames, settings.key_int_min - 1,
                              static_cast<int>(frames.size()) - 1});
  for (int ahead = reach; ahead > 0; --ahead) {
    if (frames[ahead].scene.cut && wants_intra(frames.subspan(ahead), settings)) return ahead;
  }
  return 0;
}

/// A shot as short as a flash must not take the keyframe from a longer one that follows it.
bool yields_to_next_cut(std::span<const PlannedFrame> frames, const PlanSettings& settings) {
  const size_t ahead = close_cut(frames, settings);
  return ahead > 0 && close_cut(frames.subspan(ahead), settings) == 0;
}

}  // namespace

void place_keyframes(std::span<PlannedFrame> window, KeyframeInterval interval,
                     const PlanSettings& settings) {
  for (size_t i = 0; i < window.size(); ++i) {
    PlannedFrame& frame = window[i];
    const bool by_cost = settings.keyframes_by == KeyframesBy::kCost;
    const bool is_new_shot = wants_intra(window.subspan(i), settings);
    const bool wants_idr =
        frame.input.keyframe || (is_new_shot && interval.gop_length >= settings.key_int_min &&
                                 !keyframe_within(window.subspan(i), settings.key_int_min) &&
                                 !yields_to_next_cut(window.subspan(i), settings));
    frame.type = is_new_shot && (by_cost || frame.scene.cut) ? FrameType::kI : FrameType::kP;
    if (interval.advance(wants_idr)) frame.type = FrameType::kIdr;
    frame.key = {frame.key.frame, frame.is_intra() ? 0 : 1};
  }
}

}  // namespace cllookahead
