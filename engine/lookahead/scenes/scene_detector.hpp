// Finds cuts, flashes and transitions.
#pragma once

#include <cstdint>
#include <deque>
#include <vector>

#include "engine/lookahead/back_end.hpp"
#include "engine/lookahead/scenes/classifier.hpp"
#include "engine/lookahead/scenes/features.hpp"
#include "engine/lookahead/scenes/transitions.hpp"

namespace cllookahead {

class SceneDetector {
 public:
  static constexpr int kMaxFlashFrames = 3;
  /// The depth in frames that is needed to tell every flash from a cut, and to mark transitions.
  /// With less, a transition would seem to end as soon as it was seen.
  static constexpr int kFullDepth = 8;

  /// A `pool` shares the work, and changes no result.
  SceneDetector(LookaheadBackEnd& back_end, Size size, const PlanSettings& settings,
                ThreadPool* pool = nullptr);

  /// The depth may fall, but never rise.
  void set_depth(int depth) { depth_ = depth; }

  /// Appends the costs that it needs of `frame`: intra, and inter from the frame before.
  static void list_costs(int64_t frame, std::vector<CostKey>& keys);

  /// Takes each frame in turn. Its pixels must stay valid until the next `mark`.
  void add_frame(const InputFrame& input) { new_frames_.push_back(input); }

  /// Returns the marks of the frames from `first` on. Earlier frames are finalized, and the back
  /// end has only the last of those. `first` never decreases.
  const std::vector<SceneMarks>& mark(int64_t first);

 private:
  /// The part of a signature that is kept for as long as its frame may be in a transition.
  struct KeptPlanes {
    scenes::Plane cells;
    scenes::Plane normalized;

    /// Cells that do not change, such as overlays and bars, are left out.
    [[nodiscard]] bool differs_only_in_light(const KeptPlanes& other) const;
  };

  void classify_new_frames();
  scenes::SceneScore classify(int64_t frame);
  /// The length in frames of a flash during fast motion that has just ended; 0 if there is none.
  int moving_flash_before_newest();
  void overrule_cuts_around_flashes();
  [[nodiscard]] bool changes_shot(const scenes::Extent& extent) const;
  [[nodiscard]] bool is_blurred_cut(int64_t frame, const scenes::Extents& extents) const;
  [[nodiscard]] SceneMarks cut_and_flash_marks(int64_t frame, const scenes::Extents& extents) const;

  ThreadPool* pool_;
  int cut_threshold_;
  int depth_;
  bool finds_only_fades_;
  std::vector<InputFrame> new_frames_;
  scenes::FeatureTracker features_;
  scenes::Classifier classifier_;
  int64_t oldest_ = 0;
  int64_t newest_ = -1;
  std::vector<scenes::SceneScore> scores_;  ///< One a frame, from `oldest_` on.
  std::deque<KeptPlanes> planes_;           ///< One a frame, from `oldest_` on.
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
