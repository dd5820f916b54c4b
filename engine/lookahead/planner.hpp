// Turns a back end's costs into the plan. The plan depends only on the input frames, the settings,
// and where the stream was drained or its delay limited.
#pragma once

#include <cstdint>
#include <deque>
#include <vector>

#include "engine/lookahead/b_frames.hpp"
#include "engine/lookahead/scenes/scene_detector.hpp"
#include "engine/lookahead/window.hpp"
#include "engine/plan/keyframe_interval.hpp"

namespace cllookahead {

class Planner {
 public:
  Planner(LookaheadBackEnd& back_end, Size size, const LookaheadSettings& settings,
          ThreadPool* pool = nullptr);

  /// The most frames apart that it asks the back end to compare.
  static int span(const PlanSettings& settings);

  /// Appends the costs that may be needed and whose newest frame is `frame`. Call it before adding
  /// that frame.
  void list_costs(int64_t frame, std::vector<CostKey>& keys) const;

  /// Optional, and changes no result: starts to detect scenes in the next frames, in the
  /// background. Each is still to be added.
  void preview(std::span<const InputFrame> inputs) { scenes_.preview(inputs); }
  /// Takes the next frame, which the back end must have, and begins to finalize those that are due.
  void add_frame(const InputFrame& input);
  /// Lowers the depth until the delay is `most` frames or less. The B-frame limit does not change.
  void limit_delay(int most);
  /// Begins to finalize all frames.
  void drain();

  /// Finalizations begun and not yet collected.
  [[nodiscard]] size_t pending() const { return pending_.size(); }
  /// Waits for the oldest of them.
  std::vector<FrameResult> collect();

 private:
  /// A finalization that has begun. The window had the costed frames, then the estimated ones.
  struct Pending {
    std::vector<FrameResult> results;
    std::vector<CostKey> costed;
    std::vector<uint64_t> estimates;
  };

  void finalize_due();
  void plan_window();
  void read_costs();
  /// Finalizes through `position` in the window, and on to the end of its mini-GOP. The stream is
  /// expected to go on for `horizon` frames beyond the window.
  void finalize_through(int position, int horizon);
  [[nodiscard]] int costed_frames(int finalized) const;
  /// Fills everything but the planned costs and the block results, which `collect` adds.
  FrameResult result_of(int position);

  LookaheadBackEnd& back_end_;
  LookaheadSettings settings_;
  SceneDetector scenes_;
  BFramePlanner b_frames_;
  Window window_;
  int64_t next_frame_ = 0;
  bool is_newest_intra_like_ = false;  ///< Of the frames whose costs have been read.
  KeyframeInterval interval_{settings_.plan.key_int_max};  ///< Over the finalized frames.
  std::deque<Pending> pending_;
};

}  // namespace cllookahead
