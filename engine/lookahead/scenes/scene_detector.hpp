// Finds cuts, flashes and transitions.
#pragma once

#include <cstdint>
#include <vector>

#include "engine/lookahead/back_end.hpp"
#include "engine/lookahead/scenes/flashes.hpp"
#include "engine/lookahead/scenes/history.hpp"
#include "engine/lookahead/scenes/ramps.hpp"
#include "engine/lookahead/scenes/transitions.hpp"

namespace cllookahead {

class SceneDetector {
 public:
  /// The most frames apart that it compares: across a flash.
  static constexpr int kSpan = scenes::kLongestFlash + 1;

  SceneDetector(LookaheadBackEnd& back_end, Size size, const PlanSettings& settings);

  /// The depth may fall, but never rise.
  void set_depth(int depth);

  /// Appends the costs that it asks of every frame, as far as they end at `frame`.
  static void list_costs(int64_t frame, std::vector<CostKey>& keys);

  /// The marks of frames `first` to `last`. Those before `first` are finalized, and the back end
  /// still has only the last of them. Neither bound ever moves back.
  const std::vector<SceneMarks>& mark(int64_t first, int64_t last);

 private:
  void judge_from(int64_t first);

  int cut_threshold_;
  int longest_flash_ = 0;
  bool finds_transitions_ = false;
  scenes::History history_;
  scenes::RampFinder ramps_;
  scenes::TransitionMarker transitions_;
  int64_t first_ = 0;
  std::vector<SceneMarks> marks_;  ///< The last answer, from `first_` on.
};

}  // namespace cllookahead
