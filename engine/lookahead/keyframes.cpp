#include "engine/lookahead/keyframes.hpp"

#include <algorithm>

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

}  // namespace

void place_keyframes(std::span<PlannedFrame> window, int64_t last_idr,
                     const PlanSettings& settings) {
  for (size_t i = 0; i < window.size(); ++i) {
    PlannedFrame& frame = window[i];
    const int64_t number = frame.key.frame;
    const int64_t gop_length = number - last_idr;
    frame.type = FrameType::kP;
    if (number == 0 || frame.input.keyframe ||
        (settings.key_int_max > 0 && gop_length >= settings.key_int_max)) {
      frame.type = FrameType::kIdr;
    } else if (settings.scenecut > 0 && starts_shot(window.subspan(i), settings)) {
      if (gop_length >= settings.key_int_min &&
          !keyframe_within(window.subspan(i), settings.key_int_min)) {
        frame.type = FrameType::kIdr;
      } else if (frame.scene.cut) {
        frame.type = FrameType::kI;
      }
    }
    frame.key = {number, frame.is_intra() ? 0 : 1};
    if (frame.type == FrameType::kIdr) last_idr = number;
  }
}

}  // namespace cllookahead
