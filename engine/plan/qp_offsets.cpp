#include "engine/plan/qp_offsets.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <utility>

namespace cllookahead {

namespace {

/// Propagation strengths: that of the tunings, and the highest that they scale to.
constexpr double kFittedStrength = 2;
constexpr double kHighestStrength = 5;

/// Where no B-frames are allowed, the frames planned as such stay somewhat coarser than the others.
constexpr float kShareWithoutBFrames = 0.6F;

/// Of the QP by which the plan favours a frame over its B-frames, what it may give up to fit a VBV.
constexpr double kLargestVbvShare = 0.6;

/// The blocks that get coded are the finer ones, so a slice's QP lies this far below their mean.
constexpr double kSliceQpBelowMean = 2;

/// A shallower window finds less depending on a block, so less is to be added back.
double share_of_shift(unsigned depth) { return depth / (depth + 2.0); }

}  // namespace

double duration_shift(double seconds) {
  constexpr double kQpPerHalving = 2.4;
  return kQpPerHalving * std::log2(seconds_of(kNeutralDuration) / std::clamp(seconds, 0.01, 1.0));
}

QpOffsets::QpOffsets(OffsetGrid grid, const OffsetRules& rules)
    : grid_(std::move(grid)), rules_(rules), last_anchor_(grid_.blocks()) {}

void QpOffsets::resume(const QpOffsets& earlier) {
  limits_ = earlier.limits_;
  if (earlier.grid_ == grid_) last_anchor_ = earlier.last_anchor_;
}

FrameQps QpOffsets::next(const std::optional<FramePlan>& plan, FrameType type, uint64_t duration,
                         const Quantizer& quantizer) {
  if (plan) limits_ = plan->limits;
  take_planned_offsets(plan, type);

  const double level = frame_level(type, duration);
  const double gain = qcomp_gain();
  const double toward_anchor = is_b(type) ? rules_.tuning.b_frame_share : 0;
  for (size_t i = 0; i < offsets_.size(); ++i) {
    const double offset = offsets_[i] + toward_anchor * (last_anchor_[i] - offsets_[i]);
    offsets_[i] = static_cast<float>(gain * (rules_.tuning.gain * offset + level));
  }

  double shift = quantizer.bias;
  if (quantizer.vbv_excess > 0) {
    const double favour = std::max(base_qp(duration) - mean(), 0.0);
    shift += std::min(quantizer.vbv_excess, favour * kLargestVbvShare);
  }
  // The user's lowest QP is meant for blocks, but the libraries raise the frame's QP to it too.
  if (quantizer.crf_qp) shift -= std::max(quantizer.min_qp - *quantizer.crf_qp, 0.0);
  add_to_all(shift);

  if (rules_.includes_aq && plan && plan->blocks) {
    const std::vector<float> aq = resample_offsets(plan->blocks->aq_offsets, *plan->blocks, grid_);
    std::ranges::transform(offsets_, aq, offsets_.begin(), std::plus());
  }
  if (!quantizer.crf_qp || !quantizer.takes_slice_qp) return {offsets_};

  // With a slice QP far from the blocks' own, the entropy coder starts badly, and skipped blocks,
  // which inherit it, are deblocked amiss.
  const auto limited = [&](double qp) {
    return std::clamp(qp, quantizer.min_qp, quantizer.max_qp);
  };
  const double frame_qp = limited(*quantizer.crf_qp);
  const double slice_qp =
      limited(std::min(std::round(frame_qp + mean() - kSliceQpBelowMean), kLargestCrf));
  add_to_all(frame_qp - slice_qp);
  return {offsets_, static_cast<int>(slice_qp)};
}

float QpOffsets::base_qp(uint64_t duration) const {
  return static_cast<float>(qcomp_gain() * frame_level(FrameType::kB, duration));
}

void QpOffsets::take_planned_offsets(const std::optional<FramePlan>& plan, FrameType type) {
  if (plan && plan->blocks) {
    offsets_ = resample_offsets(plan->blocks->propagation_offsets, *plan->blocks, grid_);
    if (!is_b(plan->type)) last_anchor_ = offsets_;
    const bool promoted = is_b(plan->type) && type < plan->type;
    const bool demoted = type == FrameType::kB && plan->type != type;
    if (!promoted && !demoted) return;
  }
  // The plan does not say what depends on this frame. The last I- or P-frame is the best guess.
  constexpr float kShares[kFrameTypes] = {1, 1, 1, 0.4F, 0};
  const float share = type == FrameType::kP && !rules_.has_b_frames ? kShareWithoutBFrames
                                                                    : kShares[index_of(type)];
  offsets_ = last_anchor_;
  for (float& offset : offsets_) offset *= share;
}

double QpOffsets::frame_level(FrameType type, uint64_t duration) const {
  const OffsetTuning& tuning = rules_.tuning;
  double level = tuning.shift * share_of_shift(limits_.depth) + tuning.fixed_shift;
  if (!is_b(type)) level += is_intra(type) ? tuning.intra_offset : tuning.p_offset;
  return level * std::min(limits_.propagation_strength, kHighestStrength) / kFittedStrength +
         duration_shift(seconds_of(duration));
}

double QpOffsets::qcomp_gain() const {
  return (1 - std::clamp(rules_.qcomp, 0.0, 1.0)) / (1 - kDefaultQcomp);
}

double QpOffsets::mean() const {
  return std::reduce(offsets_.begin(), offsets_.end(), 0.0) / static_cast<double>(offsets_.size());
}

void QpOffsets::add_to_all(double qp) {
  for (float& offset : offsets_) offset += static_cast<float>(qp);
}

}  // namespace cllookahead
