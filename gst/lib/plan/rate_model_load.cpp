#include "gst/lib/plan/rate_model_load.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "gst/lib/plan/x264_tuning.hpp"

namespace cllookahead {
namespace {

constexpr unsigned kMostSamples = 768;
constexpr float kQpAnOctave = 6;
constexpr float kWholeQpRange = 51;

/// Blocks are grouped by the octave of their cost over their step, and by how much of their intra
/// cost prediction leaves.
constexpr int kOctaves = 12;
constexpr std::array kResidualBounds = {0.25F, 0.7F};
constexpr int kGroupsAnOctave = kResidualBounds.size() + 1;

/// What the analysis charges a perfectly predicted and a flat block, less one.
constexpr float kInterCharge = 3;
constexpr float kIntraCharge = 8;

struct GroupSums {
  float share = 0;
  float squared_step = 0;
  float cost = 0;
  float intra_cost = 0;
  float inherited_qp = 0;
  float refined_qp = 0;
  float moving = 0;

  [[nodiscard]] BlockGroup means() const {
    return {.share = share,
            .step = std::log2(squared_step / share) / 2,
            .cost = std::log2(cost / share),
            .intra_cost = std::log2(intra_cost / share),
            .inherited = inherited_qp / share / kQpAnOctave,
            .refined = refined_qp / share / kQpAnOctave,
            .moving = moving / share};
  }
};

float cost_ratio(guint64 cost, guint64 other) {
  return (static_cast<float>(cost) + 1) / (static_cast<float>(other) + 1);
}

void describe_detail(const GstClLookaheadFrameInfo& plan, float mean_intra_cost, FrameLoad& load) {
  // Ordinary footage has these ratios. They serve a meta that is older than the two fields.
  constexpr double kUsualGrain = 0.75;
  constexpr double kUsualSharpness = 1.9;
  constexpr double kLargestDetail = 2 * 255;
  const double coarse = mean_intra_cost / 128;
  const double detail = plan.detail < 0 ? kUsualGrain * coarse : plan.detail;
  const double edges =
      plan.detail_energy < 0 ? kUsualSharpness * coarse : std::sqrt(plan.detail_energy);
  // Near these floors the picture is flat, and the ratios mean nothing.
  const double floored_edges = std::hypot(std::min(edges, kLargestDetail), 0.1);
  load.grain = static_cast<float>(std::log2((std::min(detail, kLargestDetail) + 0.05) / coarse));
  load.sharpness = static_cast<float>(std::log2(floored_edges / coarse));
  load.detail_energy = static_cast<float>(floored_edges * floored_edges);
}

}  // namespace

Encoding Encoding::clx264enc(Preset preset) {
  return {preset, x264_tuning(preset >= Preset::kFast, preset_has_tree(preset)),
          preset != Preset::kUltrafast};
}

OffsetContext Encoding::offset_context(const GstClLookaheadFrameInfo& plan) const {
  constexpr double kStrongestPlan = 5;
  const bool follows = tuning && plan.depth > 0;
  return {.tuning = tuning.value_or(OffsetTuning{}),
          .plan_strength = follows ? std::min(plan.propagation_strength, kStrongestPlan) : 0,
          .plan_depth = plan.depth,
          .has_b_frames = has_b_frames && plan.bframes > 0};
}

std::optional<FrameLoad> LoadMeter::next(GstBuffer* buffer, GstClockTime duration,
                                         std::optional<PictureType> type) {
  GstClLookaheadFrameInfo plan;
  GstClLookaheadBlockInfo blocks;
  if (!gst_buffer_get_cl_lookahead_frame_info(buffer, &plan) ||
      !gst_buffer_get_cl_lookahead_block_info(buffer, &blocks)) {
    return std::nullopt;
  }
  choose_samples(blocks, plan);

  FrameLoad load{.type = type.value_or(plan.frame_type), .preset = encoding_.preset, .size = size_};
  if (is_b(load.type) && !encoding_.has_b_frames) load.type = GST_CL_LOOKAHEAD_FRAME_P;
  if (!GST_CLOCK_TIME_IS_VALID(duration) || duration == 0) duration = kNeutralDuration;
  const double seconds = static_cast<double>(duration) / GST_SECOND;
  load.base_qp =
      QuantOffsets({.columns = 1, .rows = 1}, context_)
          .next(std::vector{0.0F}, GST_CL_LOOKAHEAD_FRAME_B, GST_CL_LOOKAHEAD_FRAME_B, seconds)[0];
  group_blocks(blocks, plan, sample_qps(blocks, load.type, plan.frame_type, seconds), load);

  // A forced keyframe is no example of the type that it was planned as.
  const bool is_forced = is_intra(load.type) && !is_intra(plan.frame_type);
  newest_ = is_forced ? load.type : plan.frame_type;
  examples_[newest_] = {load, is_forced ? plan.intra_cost : plan.cost};
  return load;
}

std::optional<FrameLoad> LoadMeter::foresee(PictureType planned, guint64 cost) const {
  const bool is_known = !examples_[planned].load.groups.empty();
  const Example& example = examples_[is_known ? planned : newest_];
  if (example.load.groups.empty()) return std::nullopt;

  FrameLoad load = example.load;
  load.type = is_b(planned) && !encoding_.has_b_frames ? GST_CL_LOOKAHEAD_FRAME_P : planned;
  const float growth = std::log2(cost_ratio(cost, example.cost));
  for (BlockGroup& group : load.groups) {
    // Until a B-frame has passed, it is taken to have no offsets.
    const float coarser =
        !is_known && is_b(planned) ? std::max(load.base_qp / kQpAnOctave - group.step, 0.0F) : 0;
    group.step += coarser;
    group.inherited -= coarser;
    group.refined = 0;
    group.cost += growth - coarser;
    group.intra_cost = is_intra(planned) ? group.cost : group.intra_cost - coarser;
  }
  return load;
}

void LoadMeter::choose_samples(const GstClLookaheadBlockInfo& blocks,
                               const GstClLookaheadFrameInfo& plan) {
  const PictureSize size{static_cast<int>(blocks.width), static_cast<int>(blocks.height)};
  const OffsetContext context = encoding_.offset_context(plan);
  if (size == size_ && context.plan_strength == context_.plan_strength &&
      context.plan_depth == context_.plan_depth && context.has_b_frames == context_.has_b_frames) {
    return;
  }
  size_ = size;
  context_ = context;

  // A stride with no factor of the row's length comes to every column.
  const unsigned count = blocks.columns * blocks.rows;
  unsigned stride = (count + kMostSamples - 1) / kMostSamples;
  while (std::gcd(stride, blocks.columns) != 1) ++stride;
  const auto side = [](unsigned pixels, unsigned block) {
    return std::min<float>(pixels - block * GST_CL_LOOKAHEAD_BLOCK_SIZE,
                           GST_CL_LOOKAHEAD_BLOCK_SIZE);
  };
  samples_.clear();
  float total = 0;
  for (unsigned block = stride / 2; block < count; block += stride) {
    const float area =
        side(blocks.width, block % blocks.columns) * side(blocks.height, block / blocks.columns);
    samples_.push_back({block, area});
    total += area;
  }
  for (Sample& sample : samples_) sample.share /= total;
  offsets_.emplace(OffsetGrid{.columns = static_cast<int>(samples_.size()), .rows = 1}, context_);
}

std::vector<float> LoadMeter::sample_qps(const GstClLookaheadBlockInfo& blocks, PictureType type,
                                         PictureType planned, double seconds) {
  const auto sampled = [&](const float* field, bool is_used) {
    std::vector<float> values(samples_.size());
    for (size_t i = 0; is_used && i < values.size(); ++i) {
      values[i] = std::clamp(field[samples_[i].block], -kWholeQpRange, kWholeQpRange);
    }
    return values;
  };
  const bool has_offsets = context_.plan_strength > 0;
  std::vector<float> qps = sampled(blocks.aq_offsets, encoding_.preset != Preset::kUltrafast);
  // NOLINTNEXTLINE(bugprone-unchecked-optional-access): choose_samples has made it.
  const auto offsets =
      offsets_->next(sampled(blocks.propagation_offsets, has_offsets), type, planned, seconds);
  for (size_t i = 0; i < qps.size(); ++i) qps[i] += offsets[i] + (has_offsets ? 0 : type_qp(type));
  return qps;
}

void LoadMeter::group_blocks(const GstClLookaheadBlockInfo& blocks,
                             const GstClLookaheadFrameInfo& plan, const std::vector<float>& qps,
                             FrameLoad& load) {
  // The blocks' costs are for the planned references. Of any other, only the total is known.
  const bool intra = is_intra(load.type);
  const bool from_previous = !encoding_.has_b_frames || is_intra(plan.frame_type) ||
                             (is_b(plan.frame_type) && !is_b(load.type));
  const float cost_factor = from_previous ? cost_ratio(plan.prev_cost, plan.cost) : 1;
  const GstClLookaheadVector* motion = from_previous ? blocks.motion : blocks.forward_motion;

  // Where the contrast grows, as in a fade from black, the reference's error grows with it.
  const float growth = std::log2(cost_ratio(plan.intra_cost, anchor_intra_cost_));
  const float amplified_qp = kQpAnOctave * std::clamp(growth, -2.0F, 2.0F);
  if (!is_b(load.type)) anchor_intra_cost_ = plan.intra_cost;

  std::array<GroupSums, kOctaves * kGroupsAnOctave> sums;
  float mean_intra_cost = 0;
  float mean_log = 0;
  float mean_squared_log = 0;
  for (size_t i = 0; i < samples_.size(); ++i) {
    auto& [block, share, anchor_qp] = samples_[i];
    const float intra_cost = std::max<float>(blocks.intra_costs[block], kIntraCharge + 1);
    const float predicted = cost_factor * static_cast<float>(blocks.inter_costs[block]);
    const float cost = intra ? intra_cost : std::clamp(predicted, kInterCharge + 1, intra_cost);
    const float residual = cost / intra_cost;
    const float coarser_qp = anchor_qp ? *anchor_qp + amplified_qp - qps[i] : 0;
    const float inherited_qp = (1 - residual) * std::min(coarser_qp, 0.0F);
    if (!is_b(load.type)) anchor_qp = qps[i] + inherited_qp;

    const float log_cost = std::log2(cost);
    const float log_step = qps[i] / kQpAnOctave;
    const float step = std::exp2(log_step);
    const int octave = std::clamp(static_cast<int>(log_cost - log_step), 0, kOctaves - 1);
    GroupSums& group = sums[octave * kGroupsAnOctave + (residual > kResidualBounds[0]) +
                            (residual > kResidualBounds[1])];
    group.share += share;
    group.squared_step += share * step * step;
    const float share_a_step = share / step;
    group.cost += share_a_step * (cost - kInterCharge);
    group.intra_cost += share_a_step * (intra_cost - kIntraCharge);
    group.inherited_qp += share * inherited_qp;
    group.refined_qp += share * (1 - residual) * std::max(coarser_qp, 0.0F);
    group.moving += !intra && (motion[block].x | motion[block].y) != 0 ? share : 0;

    load.intra_share += cost == intra_cost ? share : 0;
    mean_intra_cost += share * intra_cost;
    mean_log += share * log_cost;
    mean_squared_log += share * log_cost * log_cost;
  }

  for (const GroupSums& group : sums) {
    if (group.share > 0) load.groups.push_back(group.means());
  }
  load.intra_share = std::min(load.intra_share, 1.0F);
  load.spread = std::sqrt(std::max(mean_squared_log - mean_log * mean_log, 0.0F));
  describe_detail(plan, mean_intra_cost, load);
}

}  // namespace cllookahead
