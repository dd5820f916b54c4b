// The one way from a frame's plan to the QP offsets of its blocks. The encoders, the first pass and
// the rate model all take it.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "engine/plan/offset_grid.hpp"
#include "engine/plan/tuning.hpp"

namespace cllookahead {

inline constexpr double kLargestCrf = 51;
inline constexpr double kDefaultQcomp = 0.6;

/// The duration of a frame for which a CRF does not shift the QP.
inline constexpr uint64_t kNeutralDuration = kSecond / 25;

/// The QP by which a CRF coarsens a frame that is seen for less time than that.
double duration_shift(double seconds);

/// The codec's constants and settings that decide how the plan's offsets are followed.
struct OffsetRules {
  OffsetTuning tuning;
  double qcomp = kDefaultQcomp;  ///< As the user set it: the offsets vanish at 1.
  bool has_b_frames = true;
  bool includes_aq = false;  ///< For a codec that will not add its own AQ.
  bool operator==(const OffsetRules&) const = default;
};

/// What the codec's rate control will do with a frame, as far as the offsets must allow for it.
struct Quantizer {
  /// The QP that a constant quality gives each frame, before the limits. Empty at a bitrate.
  std::optional<double> crf_qp;
  double min_qp = 0;
  double max_qp = kLargestCrf;
  /// The frame's QP is exactly `crf_qp`, so the codec can be given another in its place.
  bool takes_slice_qp = false;
  double bias = 0;  ///< QP to add to every block.
  /// The QP by which the frame is too fine for its share of the VBV buffer.
  double vbv_excess = 0;
};

struct FrameQps {
  std::span<float> offsets;     ///< One a block of the grid, row-major.
  std::optional<int> slice_qp;  ///< What they are relative to, if the codec takes one.
};

class QpOffsets {
 public:
  QpOffsets(OffsetGrid grid, const OffsetRules& rules);

  /// For the next frame in display order, which is coded as `type` and seen for `duration`. A frame
  /// without a plan or blocks takes after the last I- or P-frame. The result lasts until the next
  /// call.
  FrameQps next(const std::optional<FramePlan>& plan, FrameType type, uint64_t duration,
                const Quantizer& quantizer = {});

  /// After next(): the offset of a block that nothing depends on in a B-frame, without AQ and the
  /// quantizer's terms.
  [[nodiscard]] float base_qp(uint64_t duration) const;

  /// Goes on from the frames that `earlier` has seen.
  void resume(const QpOffsets& earlier);

 private:
  void take_planned_offsets(const std::optional<FramePlan>& plan, FrameType type);
  [[nodiscard]] double frame_level(FrameType type, uint64_t duration) const;
  [[nodiscard]] double qcomp_gain() const;
  [[nodiscard]] double mean() const;
  void add_to_all(double qp);

  OffsetGrid grid_;
  OffsetRules rules_;
  PlanLimits limits_;               ///< Of the last plan.
  std::vector<float> last_anchor_;  ///< The planned offsets of the last I- or P-frame.
  std::vector<float> offsets_;
};

}  // namespace cllookahead
