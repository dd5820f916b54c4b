#include "engine/lookahead/scenes/scene_detector.hpp"

#include <algorithm>

#include "engine/lookahead/geometry.hpp"
#include "engine/lookahead/scenes/cuts.hpp"

namespace cllookahead {

using namespace scenes;

SceneDetector::SceneDetector(LookaheadBackEnd& back_end, Size size, const PlanSettings& settings)
    : cut_threshold_(
          cut_threshold(settings.scenecut > 0 ? settings.scenecut : PlanSettings{}.scenecut)),
      history_(back_end, Geometry(size).base()) {
  set_depth(settings.depth);
}

void SceneDetector::set_depth(int depth) {
  longest_flash_ = std::min(kLongestFlash, depth);
  // With less to go by, a transition would seem to end as soon as it was seen.
  finds_transitions_ = depth >= kCutReach;
}

void SceneDetector::list_costs(int64_t frame, std::vector<CostKey>& keys) {
  keys.push_back({frame});
  if (frame > 0) keys.insert(keys.end(), {{frame, 1}, {frame - 1, 0, 1}});
}

void SceneDetector::judge_from(int64_t first) {
  for (int64_t frame = first; frame <= history_.newest(); ++frame) {
    // The frame on which the old picture returns starts no flash.
    const int left = history_[frame - 1].flash_left;
    history_[frame].flash_left =
        left > 0 ? left - 1 : flash_length(history_, frame, longest_flash_);
  }
  for (int64_t frame = first; frame <= history_.newest(); ++frame) {
    history_[frame].cut_strength =
        history_.borders_flash(frame) ? 0 : cut_strength(history_, frame);
  }
}

const std::vector<SceneMarks>& SceneDetector::mark(int64_t first, int64_t last) {
  for (int64_t frame = first_; frame < first; ++frame)
    transitions_.finalize(marks_[frame - first_]);
  first_ = first;
  history_.forget_before(first - RampFinder::kMemory);
  ramps_.forget_before(first - RampFinder::kMemory);

  // Only the verdicts within reach of the new frames can change.
  const int64_t fresh = history_.newest() + 1;
  history_.extend_to(last);
  judge_from(std::max({fresh - kCutReach - kSpan, first, int64_t{1}}));
  if (finds_transitions_) {
    for (int64_t frame = fresh; frame <= last; ++frame) ramps_.add_frame(history_, frame);
  }

  marks_.clear();
  for (int64_t frame = first; frame <= last; ++frame) {
    const Observation& seen = history_[frame];
    marks_.push_back({.cut = seen.cut_strength >= cut_threshold_, .flash = seen.flash_left > 0});
  }
  transitions_.mark(ramps_.ramps(), marks_);
  return marks_;
}

}  // namespace cllookahead
