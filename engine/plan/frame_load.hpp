// Reduces a frame's plan to the little that the rate model needs.
#pragma once

#include <optional>
#include <vector>

#include "engine/plan/qp_offsets.hpp"

namespace cllookahead {

/// Defined for costs of 0 too.
inline float cost_ratio(uint64_t cost, uint64_t other) {
  return (static_cast<float>(cost) + 1) / (static_cast<float>(other) + 1);
}

/// What x264's default `ipratio` and `pbratio` add to the QP of a frame that has no offsets.
constexpr float type_qp(FrameType type) {
  constexpr float kByType[] = {-2.91F, -2.91F, 0, 1.14F, 2.27F};
  return kByType[index_of(type)];
}

/// How the frames will be coded. `{preset}` is an encoder that takes no offsets.
struct Encoding {
  static Encoding clx264enc(Preset preset) {
    return {preset,
            OffsetRules{.tuning = x264_tuning(preset),
                        .stock_has_mbtree = preset_has_mbtree(preset),
                        .aq_strength = preset_aq_strength(preset)},
            preset != Preset::kUltrafast};
  }
  [[nodiscard]] OffsetRules offset_rules(const PlanLimits& plan) const;

  Preset preset = Preset::kMedium;
  std::optional<OffsetRules> rules;  ///< How the plan's offsets are followed.
  bool has_b_frames = true;
};

/// Blocks that are alike. Costs and steps are base-2 logarithms, and hold at CRF 0.
struct BlockGroup {
  float share;       ///< Of the picture.
  float step;        ///< Of the quantizer.
  float cost;        ///< As coded, over the step.
  float intra_cost;  ///< Over the step.
  float inherited;   ///< The step that the references leave in it, over its own; at most 0.
  float refined;     ///< The octaves by which it is finer than what it takes from its references.
  float moving;      ///< The share of them that have a vector.
};

/// What a frame will cost to code. About 500 bytes, valid for any CRF and picture size.
struct FrameLoad {
  FrameType type = FrameType::kIdr;
  Preset preset = Preset::kMedium;
  Size size;  ///< As analysed.
  std::vector<BlockGroup> groups;

  /// The QP above the CRF that the offsets start from: a block's in a B-frame that is no reference,
  /// without AQ and `type_qp`.
  float base_qp = 0;
  float intra_share = 0;
  float spread = 0;         ///< The standard deviation of the blocks' logarithmic costs.
  float grain = 0;          ///< Detail beyond half resolution over the intra cost, as a logarithm.
  float sharpness = 0;      ///< The same by squares, in which edges count for more.
  float detail_energy = 0;  ///< As in the meta.
};

/// What is known of a frame in a plan's coming lists.
struct FrameTotals {
  FrameType type;
  Size size;  ///< As analysed.
  uint64_t cost;
  uint64_t intra_cost;  ///< Of its shot.
  double seconds;
};

/// The share of the blocks that lie at an edge over which new content moves in.
double entering_share(const BlockPlan& blocks);

/// A `duration` of 0 or UINT64_MAX is unknown.
constexpr uint64_t known_duration(uint64_t duration) {
  return duration == 0 || duration == UINT64_MAX ? kNeutralDuration : duration;
}

/// Measures each frame's load. It reads at most 768 blocks of a frame, so that it keeps up with a
/// GPU.
class LoadMeter {
 public:
  explicit LoadMeter(const Encoding& encoding) : encoding_(encoding) {}

  /// For the next frame in display order; empty unless it has a plan with blocks. `type` is needed
  /// only where a repair has changed it. The `duration` may be unknown.
  std::optional<FrameLoad> next(const std::optional<FramePlan>& plan, uint64_t duration,
                                std::optional<FrameType> type = std::nullopt);

 private:
  struct Sample {
    unsigned block;
    float share;                     ///< Of the picture.
    std::optional<float> anchor_qp;  ///< What the last I- or P-frame left in it.
  };

  void choose_samples(const BlockPlan& blocks);
  void group_blocks(const FramePlan& plan, const BlockPlan& blocks, std::span<const float> qps,
                    FrameLoad& load);

  Encoding encoding_;
  Size size_;
  OffsetRules rules_;
  uint64_t anchor_intra_cost_ = 0;
  std::vector<Sample> samples_;
  QpOffsets offsets_{{}, {}};
};

}  // namespace cllookahead
