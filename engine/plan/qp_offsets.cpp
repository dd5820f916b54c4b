#include "engine/plan/qp_offsets.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <utility>

namespace cllookahead {

namespace {

/// Propagation strengths: that of the tunings, and the highest that they scale to.
constexpr double kFittedStrength = 2;
constexpr double kHighestStrength = 5;

/// What is ordinary, and so adds nothing to a layer's level. All are in octaves.
constexpr double kUsualWorth = 2.5;
constexpr float kUsualCost = 6.5F;
constexpr float kUsualMotion = 2;

/// The blocks that get coded are the finer ones, so a slice's QP lies this far below their mean.
constexpr double kSliceQpBelowMean = 2;

/// log2, to within 0.09. Unlike std::log2, it vectorizes.
float octaves(int value) {
  return static_cast<float>(std::bit_cast<int32_t>(static_cast<float>(value))) * 0x1p-23F - 127;
}

float cost_octaves(int cost) { return octaves(std::clamp(cost, 10, 1000)) - kUsualCost; }

float motion_octaves(Vector motion) {
  return octaves(std::min(1 + std::abs(motion.x) + std::abs(motion.y), 64)) - kUsualMotion;
}

/// From 0 for a deep window to 1 for none.
double shallowness(unsigned depth) { return 8 / (depth + 8.0); }

/// The tunings already have what a `qcomp` below the default gains, so that adds only a little.
double qcomp_scale(double qcomp) {
  const double scale = (1 - std::clamp(qcomp, 0.0, 1.0)) / (1 - kDefaultQcomp);
  return std::min(scale, std::lerp(1.0, scale, 0.25));
}

double mean_of(const std::vector<float>& values) {
  return std::reduce(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

}  // namespace

double duration_shift(double seconds) {
  constexpr double kQpPerHalving = 2.4;
  return kQpPerHalving * std::log2(seconds_of(kNeutralDuration) / std::clamp(seconds, 0.01, 1.0));
}

QpOffsets::QpOffsets(OffsetGrid grid, const OffsetRules& rules)
    : grid_(std::move(grid)), rules_(rules), anchor_worth_(grid_.blocks()) {}

void QpOffsets::resume(const QpOffsets& earlier) {
  limits_ = earlier.limits_;
  recent_cost_ = earlier.recent_cost_;
  if (earlier.grid_ == grid_) anchor_worth_ = earlier.anchor_worth_;
}

FrameQps QpOffsets::next(const std::optional<FramePlan>& plan, FrameType type, uint64_t duration,
                         const Quantizer& quantizer) {
  if (plan) limits_ = plan->limits;
  since_keyframe_ = type == FrameType::kIdr ? 0 : since_keyframe_ + 1;
  take_worth(plan, type);

  const OffsetTuning& all = tuning();
  const LayerTuning& layer = layer_of(type);
  const bool is_buffered = rules_.mode == RateMode::kBuffered;
  const double by_qcomp = qcomp_scale(rules_.qcomp);
  const double scale =
      by_qcomp * std::min(limits_.propagation_strength, kHighestStrength) / kFittedStrength;
  if (plan && plan->blocks) {
    note_cost(*plan);
    take_content(*plan->blocks, layer, scale);
  } else {
    offsets_.assign(grid_.blocks(), 0);
  }

  const double step = std::clamp((quantizer.level - kUsualLevel) / 6, -2.0, 3.0);
  const double mean_worth = mean_of(worth_) - kUsualWorth;
  const double shared = scale * crf_level() + by_qcomp * duration_shift(seconds_of(duration));
  base_qp_ =
      static_cast<float>(shared + scale * (all.top.level - kUsualWorth * all.top.mean_worth));
  const double by_ipratio =
      is_intra(type)
          ? -kQpPerOctave * std::log2(std::clamp(rules_.ipratio / kDefaultIpRatio, 0.5, 2.0))
          : 0;
  const auto level =
      static_cast<float>(shared + by_ipratio +
                         scale * (layer.level + layer.mean_worth * mean_worth + layer.step * step +
                                  (is_buffered && is_intra(type) ? all.buffered_intra : 0)));
  const double gain = scale * (1 - all.doubt * shallowness(limits_.depth)) *
                      (1 + (is_buffered ? all.buffered_worth : 0));
  const auto by_own = static_cast<float>(gain * (layer.worth - layer.anchor_worth));
  const auto by_anchor = static_cast<float>(gain * layer.anchor_worth);
  const float highest = highest_worth();
  // A very coarse B-frame would skip a block whatever its prediction looks like.
  const float gap = is_b(type) ? static_cast<float>(all.widest_gap) : INFINITY;
  for (size_t i = 0; i < offsets_.size(); ++i) {
    const float anchor = std::min(anchor_worth_[i], highest);
    const float own = std::max(std::min(worth_[i], highest), anchor - gap);
    offsets_[i] += level + by_own * own + by_anchor * anchor;
  }
  if (grid_.samples.empty()) smooth(static_cast<float>(all.smoothing));
  return quantize(quantizer);
}

bool QpOffsets::is_instant() const { return !rules_.has_b_frames && limits_.depth < kDeepWindow; }

const OffsetTuning& QpOffsets::tuning() const {
  return is_instant() ? rules_.tuning.instant : rules_.tuning.window;
}

// Without a window, some P-frames are still made finer than others. What those carry over is then
// coded once, and skipped in the frames between.
const LayerTuning& QpOffsets::layer_of(FrameType type) const {
  const OffsetTuning& all = tuning();
  if (is_intra(type)) return all.intra;
  if (!is_instant()) {
    return type == FrameType::kP ? all.base : type == FrameType::kBRef ? all.middle : all.top;
  }
  return since_keyframe_ % 4 == 0 ? all.base : since_keyframe_ % 2 == 0 ? all.middle : all.top;
}

void QpOffsets::take_worth(const std::optional<FramePlan>& plan, FrameType type) {
  if (plan && plan->blocks && limits_.has_offsets()) {
    worth_ = resample_offsets(plan->blocks->propagation_offsets, *plan->blocks, grid_);
    const auto per_qp = static_cast<float>(-1 / std::max(limits_.propagation_strength, 1e-3));
    for (float& worth : worth_) worth *= per_qp;
    if (!is_b(plan->type)) anchor_worth_ = worth_;
    const bool promoted = is_b(plan->type) && type < plan->type;
    const bool demoted = type == FrameType::kB && plan->type != type;
    if (!promoted && !demoted) return;
  }
  // The plan does not say what depends on this frame. The last I- or P-frame is the best guess.
  constexpr float kShares[kFrameTypes] = {1, 1, 1, 0.4F, 0};
  worth_ = anchor_worth_;
  // Where no B-frames are allowed, the frames planned as such stay somewhat coarser.
  const bool is_between = plan && is_b(plan->type) && type == FrameType::kP && !rules_.has_b_frames;
  for (float& worth : worth_) worth *= is_between ? 0.6F : kShares[index_of(type)];
}

// The costs of a shot's first frame say nothing of the frames that follow.
void QpOffsets::note_cost(const FramePlan& plan) {
  if (plan.number == 0 || plan.scene_cut) return;
  const double cost =
      static_cast<double>(plan.prev_cost) / (plan.blocks->columns * plan.blocks->rows);
  recent_cost_ = (cost + recent_cost_.value_or(cost)) / 2;
}

// The plan propagates through the keyframes within a shot, but no block outlasts them.
float QpOffsets::highest_worth() const {
  if (limits_.key_int_max == 0) return INFINITY;
  const double interval = limits_.key_int_max;
  const double left = std::max(interval - since_keyframe_, 0.0);
  const double share = std::clamp(tuning().interval_left, 0.0, 1.0);
  return static_cast<float>(std::log2(1 + left + share * (interval - left)) +
                            tuning().interval_worth);
}

double QpOffsets::crf_level() const {
  if (rules_.mode != RateMode::kQuality) return tuning().with_mbtree.level;
  const CrfTuning& crf =
      rules_.stock_has_mbtree && limits_.depth > 0 ? tuning().with_mbtree : tuning().without_mbtree;
  const double cost = recent_cost_ ? std::log2(std::max(*recent_cost_, 1.0)) - kUsualCost : 0;
  return crf.level + crf.mean_worth * (mean_of(anchor_worth_) - kUsualWorth) +
         crf.recent_cost * cost + crf.shallowness * shallowness(limits_.depth);
}

void QpOffsets::take_content(const BlockPlan& blocks, const LayerTuning& layer, double scale) {
  const auto by_cost = static_cast<float>(scale * layer.cost);
  const auto by_motion = static_cast<float>(scale * layer.motion);
  const auto by_aq =
      static_cast<float>(rules_.aq_strength * (scale * tuning().aq + rules_.includes_aq));
  offsets_ = resample_offsets(
      [=](size_t block) {
        return by_cost * cost_octaves(blocks.inter_costs[block]) +
               by_motion * motion_octaves(blocks.motion[block]) + by_aq * blocks.aq_offsets[block];
      },
      blocks, grid_);
}

// Each change of QP from block to block costs bits.
void QpOffsets::smooth(float share) {
  const std::vector<float> rough = offsets_;
  const ptrdiff_t columns = grid_.columns;
  for (ptrdiff_t y = 0; y < grid_.rows; ++y) {
    const float* own = &rough[y * columns];
    const float* above = y > 0 ? own - columns : own;
    const float* below = y + 1 < grid_.rows ? own + columns : own;
    float* result = &offsets_[y * columns];
    for (ptrdiff_t x = 1; x + 1 < columns; ++x) {
      result[x] += share * ((own[x - 1] + own[x + 1] + above[x] + below[x]) / 4 - own[x]);
    }
  }
}

FrameQps QpOffsets::quantize(const Quantizer& quantizer) {
  const double raised = quantizer.crf_qp ? quantizer.frame_qp() - *quantizer.crf_qp : 0;
  add_to_all(quantizer.bias - raised);
  if (!quantizer.crf_qp || !quantizer.takes_slice_qp) return {offsets_};

  // With a slice QP far from the blocks' own, the entropy coder starts badly, and skipped blocks,
  // which inherit it, are deblocked amiss.
  const auto limited = [&](double qp) {
    return std::clamp(qp, quantizer.min_qp, quantizer.max_qp);
  };
  const double frame_qp = limited(*quantizer.crf_qp);
  const double slice_qp =
      limited(std::min(std::round(frame_qp + mean_of(offsets_) - kSliceQpBelowMean), kLargestCrf));
  add_to_all(frame_qp - slice_qp);
  return {offsets_, static_cast<int>(slice_qp)};
}

void QpOffsets::add_to_all(double qp) {
  for (float& offset : offsets_) offset += static_cast<float>(qp);
}

}  // namespace cllookahead
