// Finds cuts, flashes and transitions.
#pragma once

#include <cstdint>
#include <deque>
#include <vector>

#include "engine/lookahead/back_end.hpp"
#include "engine/lookahead/scenes/classifier.hpp"
#include "engine/lookahead/scenes/features.hpp"
#include "engine/lookahead/scenes/outline.hpp"
#include "engine/lookahead/scenes/transitions.hpp"

namespace cllookahead {

class SceneDetector {
 public:
  static constexpr int kLongestFlash = 3;
  /// From this depth on, flashes are told from cuts in full, and transitions are marked. With less
  /// to go by, one would seem to end as soon as it was seen.
  static constexpr int kFullDepth = 8;

  /// A `pool` shares the work, and changes no result.
  SceneDetector(LookaheadBackEnd& back_end, Size size, const PlanSettings& settings,
                ThreadPool* pool = nullptr);

  /// The depth may fall, but never rise.
  void set_depth(int depth) { depth_ = depth; }

  /// Appends the costs that it asks of every frame, as far as they end at `frame`.
  static void list_costs(int64_t frame, std::vector<CostKey>& keys);

  /// Takes each frame in turn. Its pixels must stay valid until the next `mark`.
  void add_frame(const scenes::Glimpse& glimpse) { unseen_.push_back(glimpse); }

  /// The marks of the frames from `first` on. Those before are finalized, and the back end still
  /// has only the last of them. `first` never moves back.
  const std::vector<SceneMarks>& mark(int64_t first);

 private:
  void judge_unseen();
  scenes::Verdict judge(int64_t frame);
  /// The length of the flash that ends before the newest frame, if only a far search shows it.
  int moving_flash_before_newest();
  void overrule_cuts_around_flashes();
  [[nodiscard]] bool changes_shot(const scenes::Extent& extent) const;
  [[nodiscard]] bool is_blurred_cut(int64_t frame, const scenes::Extents& extents) const;
  [[nodiscard]] SceneMarks sudden_marks(int64_t frame, const scenes::Extents& extents) const;

  ThreadPool* pool_;
  int least_cut_odds_;
  int depth_;
  bool finds_only_fades_;
  std::vector<scenes::Glimpse> unseen_;
  scenes::FeatureTracker features_;
  scenes::Classifier classifier_;
  int64_t oldest_ = 0;
  int64_t newest_ = -1;
  std::vector<scenes::Verdict> verdicts_;  ///< From `oldest_` on,
  std::deque<scenes::Outline> outlines_;   ///< as are these.
  struct Flash {
    int64_t start;
    int64_t back;  ///< The frame on which the old picture returns.
  };
  std::vector<Flash> moving_flashes_;
  std::vector<int64_t> replacements_;  ///< Frames that replace a held picture.
  scenes::TransitionMarker transitions_;
  int64_t first_ = 0;
  std::vector<SceneMarks> marks_;  ///< The last answer, from `first_` on.
};

}  // namespace cllookahead
