// Reduces a frame's metas to the little that the rate model needs.
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "gst/lib/plan/preset.hpp"
#include "gst/lib/plan/quant_offsets.hpp"

namespace cllookahead {

/// The duration of a frame for which a CRF does not shift the QP.
inline constexpr GstClockTime kNeutralDuration = GST_SECOND / 25;

constexpr bool is_intra(PictureType type) { return type <= GST_CL_LOOKAHEAD_FRAME_I; }

/// What x264's default `ipratio` and `pbratio` add to the QP of a frame that has no offsets.
constexpr float type_qp(PictureType type) {
  constexpr float kByType[] = {-2.91F, -2.91F, 0, 1.14F, 2.27F};
  return kByType[type];
}

/// How the frames will be coded. `{preset}` is an encoder that takes no offsets.
struct Encoding {
  static Encoding clx264enc(Preset preset);
  [[nodiscard]] OffsetContext offset_context(const GstClLookaheadFrameInfo& plan) const;

  Preset preset = Preset::kMedium;
  std::optional<OffsetTuning> tuning;  ///< How far the plan's offsets are followed.
  bool has_b_frames = true;
};

struct PictureSize {
  int width = 0;
  int height = 0;
  bool operator==(const PictureSize&) const = default;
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

/// About 500 bytes, valid for any CRF and picture size.
struct FrameLoad {
  PictureType type = GST_CL_LOOKAHEAD_FRAME_IDR;
  Preset preset = Preset::kMedium;
  PictureSize size;  ///< As analysed.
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

/// It reads at most 768 blocks of a frame, so that it keeps up with a GPU.
class LoadMeter {
 public:
  explicit LoadMeter(const Encoding& encoding) : encoding_(encoding) {}

  /// For the next frame in display order; empty unless it has both metas. `type` is needed only
  /// where a repair has changed it. `duration` may be none.
  std::optional<FrameLoad> next(GstBuffer* buffer, GstClockTime duration,
                                std::optional<PictureType> type = std::nullopt);

  /// A rougher load for a frame of which only the planned type and cost are known, as in the coming
  /// lists: the last one of its type, scaled. Empty before the first load.
  [[nodiscard]] std::optional<FrameLoad> foresee(PictureType planned, guint64 cost) const;

 private:
  struct Sample {
    unsigned block;
    float share;
    std::optional<float> anchor_qp;  ///< What the last I- or P-frame left in it.
  };

  struct Example {
    FrameLoad load;
    guint64 cost = 0;
  };

  void choose_samples(const GstClLookaheadBlockInfo& blocks, const GstClLookaheadFrameInfo& plan);
  std::vector<float> sample_qps(const GstClLookaheadBlockInfo& blocks, PictureType type,
                                PictureType planned, double seconds);
  void group_blocks(const GstClLookaheadBlockInfo& blocks, const GstClLookaheadFrameInfo& plan,
                    const std::vector<float>& qps, FrameLoad& load);

  Encoding encoding_;
  PictureSize size_;
  OffsetContext context_;
  guint64 anchor_intra_cost_ = 0;
  std::vector<Sample> samples_;
  std::optional<QuantOffsets> offsets_;
  std::array<Example, 5> examples_;  ///< By planned type.
  PictureType newest_ = GST_CL_LOOKAHEAD_FRAME_IDR;
};

}  // namespace cllookahead
