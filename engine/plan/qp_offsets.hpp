// The one way from a frame's plan to the QP offsets of its blocks. The encoders, the first pass and
// the rate model all take it.
#pragma once

#include <algorithm>
#include <optional>
#include <span>
#include <vector>

#include "engine/plan/offset_grid.hpp"
#include "engine/plan/rates.hpp"
#include "engine/plan/tuning.hpp"

namespace cllookahead {

inline constexpr double kLargestCrf = 51;
inline constexpr double kUsualLevel = 28;
inline constexpr double kDefaultQcomp = 0.6;
inline constexpr double kDefaultIpRatio = 1.4;

/// The QP by which a quantizer's step doubles.
inline constexpr float kQpPerOctave = 6;

/// The duration of a frame for which a CRF does not shift the QP.
inline constexpr uint64_t kNeutralDuration = kSecond / 25;

/// The QP by which a CRF coarsens a frame that is seen for less time than that.
double duration_shift(double seconds);

/// The codec's constants and settings that decide how the plan's offsets are followed.
struct OffsetRules {
  CodecTuning tuning{};
  double qcomp = kDefaultQcomp;  ///< As the user set it: the offsets vanish at 1.
  double ipratio = kDefaultIpRatio;
  RateMode mode = RateMode::kQuality;
  bool stock_has_mbtree = true;  ///< With these settings, which decides what a CRF value means.
  bool has_b_frames = true;
  double aq_strength = 1;    ///< Of the codec.
  bool includes_aq = false;  ///< For a codec that will not add its own AQ.
  bool operator==(const OffsetRules&) const = default;
};

/// What the codec's rate control will do with a frame, as far as the offsets must allow for it.
struct Quantizer {
  /// The QP that the codec gives each frame, before the limits. Empty if it follows a bitrate.
  std::optional<double> crf_qp;
  double min_qp = 0;
  double max_qp = kLargestCrf;
  /// The codec can be given any QP for the frame in place of `crf_qp`.
  bool takes_slice_qp = false;
  double bias = 0;             ///< QP to add to every block.
  double level = kUsualLevel;  ///< The CRF that all this amounts to.

  /// The user's lowest QP is meant for blocks, but the libraries raise the frame's QP to it too.
  [[nodiscard]] double frame_qp() const { return std::max(crf_qp.value_or(0), min_qp); }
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

  /// After next(): the offset of an ordinary block that nothing depends on in a frame of the top
  /// layer, without AQ and the quantizer's terms.
  [[nodiscard]] float base_qp() const { return base_qp_; }

  /// Goes on from the frames that `earlier` has seen.
  void resume(const QpOffsets& earlier);

 private:
  [[nodiscard]] bool is_instant() const;
  [[nodiscard]] const OffsetTuning& tuning() const;
  [[nodiscard]] const LayerTuning& layer_of(FrameType type) const;
  void take_worth(const std::optional<FramePlan>& plan, FrameType type);
  void note_cost(const FramePlan& plan);
  [[nodiscard]] float highest_worth() const;
  [[nodiscard]] double crf_level() const;
  /// Sets the offsets to the terms for what is in each block, which are `scale` times the tuning's.
  void take_content(const BlockPlan& blocks, const LayerTuning& layer, double scale);
  void smooth(float share);
  FrameQps quantize(const Quantizer& quantizer);
  void add_to_all(double qp);

  OffsetGrid grid_;
  OffsetRules rules_;
  PlanLimits limits_;  ///< Of the last plan.
  unsigned since_keyframe_ = 0;
  std::optional<double> recent_cost_;  ///< Of a block.
  std::vector<float> worth_;
  std::vector<float> anchor_worth_;  ///< Of the last frame that was planned as I or P.
  std::vector<float> offsets_;
  float base_qp_ = 0;
};

}  // namespace cllookahead
