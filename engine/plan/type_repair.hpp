// Turns the planned frame types into a sequence that an encoder takes unchanged.
#pragma once

#include <optional>
#include <vector>

#include "engine/plan/frame_plan.hpp"
#include "engine/plan/keyframe_interval.hpp"

namespace cllookahead {

/// What the open encoder allows.
struct GopLimits {
  int bframes = 0;
  bool b_pyramid = false;
  unsigned key_int_max = 0;  ///< The encoder's own, beside the plan's. 0 is no limit.
  bool operator==(const GopLimits&) const = default;
};

/// An intact plan passes unchanged. One that forced keyframes, the encoder's limits, or dropped and
/// duplicated frames have broken is repaired. B-frames wait until their run is complete, because
/// only then is it known which of them the others can refer to. By default there are no B-frames,
/// so no frame waits.
class TypeRepair {
 public:
  TypeRepair() = default;
  explicit TypeRepair(const GopLimits& limits)
      : limits_(limits), own_interval_{limits.key_int_max} {}

  /// Takes the next frame in display order. Returns the types of the oldest waiting frames: none,
  /// or all up to this one.
  std::vector<FrameType> push(const std::optional<FramePlan>& plan, bool force_keyframe);
  /// Returns the types of all waiting frames, of which the last becomes a P-frame.
  std::vector<FrameType> close_run();
  /// Whether the newest frame is an IDR.
  [[nodiscard]] bool is_at_keyframe() const { return own_interval_.gop_length == 1; }

  /// Counts the plan's `key_int_max` from every keyframe, not only from the plan's. An IDR that the
  /// plan has for that limit alone is then put off until it is due.
  void restart_intervals(bool restart) { restarts_intervals_ = restart; }

 private:
  FrameType wanted_type(const FramePlan& plan);
  std::vector<FrameType> end_run_with(FrameType anchor);

  GopLimits limits_;
  std::vector<FrameType> run_;
  KeyframeInterval own_interval_;
  KeyframeInterval planned_interval_;  ///< Without duplicated frames, which the plan did not count.
  bool restarts_intervals_ = false;
  std::optional<uint64_t> last_number_;
  uint64_t last_planned_idr_ = 0;
  std::vector<FrameType> coming_types_;  ///< As planned with frame `last_number_`.
};

}  // namespace cllookahead
