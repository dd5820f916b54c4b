// Turns the planned frame types into a sequence that an encoder takes unchanged.
#pragma once

#include <optional>
#include <vector>

#include "gst/lib/meta/gstcllookaheadmeta.h"

namespace cllookahead {

using PictureType = GstClLookaheadFrameType;

constexpr bool is_b(PictureType type) {
  return type == GST_CL_LOOKAHEAD_FRAME_B || type == GST_CL_LOOKAHEAD_FRAME_BREF;
}

/// What the open encoder allows.
struct GopLimits {
  int bframes = 0;
  bool b_pyramid = false;
  unsigned key_int_max = 0;  ///< The encoder's own, beside the plan's. 0 is no limit.
  bool operator==(const GopLimits&) const = default;
};

/// An intact plan passes unchanged. One that forced keyframes, the encoder's limits, or dropped and
/// duplicated frames have broken is repaired. B-frames wait until their run is complete, because
/// only then is it known which of them the others can refer to.
class PlanFollower {
 public:
  explicit PlanFollower(const GopLimits& limits) : limits_(limits) {}

  /// `plan` is null for a frame without one. Returns the types of the oldest waiting frames: none,
  /// or all up to this one.
  std::vector<PictureType> push(const GstClLookaheadFrameInfo* plan, bool forced_keyframe);
  /// Returns the types of all waiting frames, of which the last becomes a P-frame.
  std::vector<PictureType> close_run();
  /// Lets the plan's `key_int_max` count from forced keyframes too. The IDRs that the plan has for
  /// that limit alone then come when they are due. Not for a plan with a grid, which looks the
  /// same.
  void restart_intervals(bool restart) { restarts_intervals_ = restart; }

 private:
  [[nodiscard]] PictureType wanted_type(const GstClLookaheadFrameInfo& plan) const;
  [[nodiscard]] bool keyframe_is_due() const;
  std::vector<PictureType> end_run_with(PictureType anchor);

  GopLimits limits_;
  std::vector<PictureType> run_;
  bool restarts_intervals_ = false;
  std::optional<guint64> last_number_;
  guint64 last_planned_idr_ = 0;
  std::vector<guint8> coming_types_;  ///< As frame `last_number_` foresaw them.
  guint64 plan_key_int_max_ = 0;
  guint64 gop_length_ = 0;   ///< Frames in this GOP so far.
  guint64 gop_repeats_ = 0;  ///< Those of them that are duplicates, which the plan did not count.
};

/// Finds a plan's keyframes for those who take nothing else from it.
class PlannedKeyframes {
 public:
  /// Call for each frame. The first is a keyframe. `plan` is null for a frame without one.
  bool is_keyframe(const GstClLookaheadFrameInfo* plan) {
    return follower_.push(plan, false).back() == GST_CL_LOOKAHEAD_FRAME_IDR;
  }

 private:
  PlanFollower follower_{GopLimits{}};  ///< With no B-frames, no frame waits.
};

}  // namespace cllookahead
