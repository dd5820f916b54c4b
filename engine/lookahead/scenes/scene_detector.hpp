// Finds cuts, flashes and transitions.
#pragma once

#include <cstdint>
#include <deque>
#include <span>
#include <vector>

#include "engine/lookahead/back_end.hpp"
#include "engine/lookahead/scenes/classifier.hpp"
#include "engine/lookahead/scenes/observer.hpp"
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

  /// Starts on frames in the background, before they are added. They follow those added or
  /// previewed so far, and the back end must have them.
  void preview(std::span<const InputFrame> inputs);
  /// Takes each frame in turn. Its pixels must stay valid until the next `mark`.
  void add_frame(const InputFrame& input);

  /// Returns the marks of the frames from `first` on. Earlier frames are finalized, and the back
  /// end has only the last of those. `first` never decreases.
  const std::vector<SceneMarks>& mark(int64_t first);

 private:
  // A `place` counts distinct pictures, from the oldest that is kept.

  struct Record : scenes::Traits {
    int moving_flash = 0;  ///< The length of a flash during fast motion that ends before it.
  };

  [[nodiscard]] int64_t newest() const { return std::ssize(scores_) - 1; }
  [[nodiscard]] int64_t place_of(int64_t frame) const;
  void forget_before(int64_t frame);
  void add_picture(const scenes::Observation& picture);
  [[nodiscard]] scenes::SceneScore classify(int64_t place) const;
  [[nodiscard]] bool is_blank(int64_t place) const;
  [[nodiscard]] bool may_be_light(int64_t place) const;
  [[nodiscard]] int unpredicted_bonus(int64_t place) const;
  [[nodiscard]] int moving_flash_before(const scenes::Observation& picture) const;
  void overrule_cuts_around_flashes(int64_t first_place);
  [[nodiscard]] bool outlasts_flash(int64_t start, int64_t end) const;
  void find_still_inserts(int64_t first_place);
  [[nodiscard]] bool flash_ends(int64_t place) const;
  [[nodiscard]] bool changes_shot(const scenes::Extent& extent) const;
  [[nodiscard]] bool is_blurred_cut(int64_t place, const scenes::Extents& extents) const;
  [[nodiscard]] SceneMarks cut_and_flash_marks(int64_t place, const scenes::Extents& extents) const;

  ThreadPool this_thread_{1};
  int cut_threshold_;
  int depth_;
  bool is_tiny_;  ///< It has fewer pixels than a signature has cells, along a side.
  int64_t frames_added_ = 0;
  scenes::Observer observer_;
  scenes::Classifier classifier_;
  int64_t oldest_ = 0;  ///< The number of the picture at place 0.
  std::vector<scenes::SceneScore> scores_;
  std::vector<scenes::Step> steps_;
  std::deque<Record> records_;
  scenes::TransitionMarker transitions_;
  int64_t first_ = 0;
  std::vector<SceneMarks> marks_;  ///< The last answer, from frame `first_` on.
};

}  // namespace cllookahead
