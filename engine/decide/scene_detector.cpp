#include "engine/decide/scene_detector.hpp"

namespace cllookahead {

SceneDetector::SceneDetector(Analyzer& analyzer, Size /*size*/, const PlanSettings& settings)
    : analyzer_(analyzer),
      sensitivity_(settings.scenecut > 0 ? settings.scenecut : PlanSettings{}.scenecut) {}

void SceneDetector::list_costs(int64_t frame, std::vector<CostKey>& keys) {
  keys.push_back({frame});
  if (frame > 0) keys.push_back({frame, 1});
}

std::vector<SceneMarks> SceneDetector::mark(int64_t first, int64_t last) {
  std::vector<SceneMarks> marks(last - first + 1);
  for (int64_t frame = std::max<int64_t>(first, 1); frame <= last; ++frame) {
    marks[frame - first].cut =
        analyzer_.cost({frame, 1}).cost * 400 > analyzer_.cost({frame}).cost * (400 - sensitivity_);
  }
  return marks;
}

}  // namespace cllookahead
