// Finds cuts, flashes and transitions.
#pragma once

#include <cstdint>
#include <deque>
#include <vector>

#include "engine/analyzer.hpp"

namespace cllookahead {

class SceneDetector {
 public:
  /// The most frames apart that it compares: across a flash of three.
  static constexpr int kSpan = 4;

  SceneDetector(Analyzer& analyzer, Size size, const PlanSettings& settings);

  /// Appends the costs that it asks of every frame, as far as they end at `frame`.
  static void list_costs(int64_t frame, std::vector<CostKey>& keys);

  /// The marks of frames `first` to `last`. Those before `first` are settled, and the analyzer
  /// still has only the last of them. Neither bound ever moves back.
  std::vector<SceneMarks> mark(int64_t first, int64_t last);

 private:
  Analyzer& analyzer_;
  int sensitivity_;
};

}  // namespace cllookahead
