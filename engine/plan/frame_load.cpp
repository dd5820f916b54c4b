#include "engine/plan/frame_load.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

namespace cllookahead {
namespace {

constexpr unsigned kMostSamples = 768;

/// Blocks are grouped by the octave of their cost over their step, and by how much of their intra
/// cost prediction leaves.
constexpr int kOctaves = 12;
constexpr std::array kResidualBounds = {0.25F, 0.7F};
constexpr int kGroupsPerOctave = kResidualBounds.size() + 1;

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
            .inherited = inherited_qp / share / kQpPerOctave,
            .refined = refined_qp / share / kQpPerOctave,
            .moving = moving / share};
  }
};

void describe_detail(const FramePlan& plan, float mean_intra_cost, FrameLoad& load) {
  // Ordinary footage has these ratios. They serve a plan that an application has attached without
  // them.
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

// A block at the edge has no true match, so its inner neighbour tells the motion.
double entering_share(const BlockPlan& blocks) {
  const int columns = blocks.columns;
  const int rows = blocks.rows;
  if (columns < 3 || rows < 3) return 0;
  const auto motion = [&](int x, int y) { return blocks.motion[y * columns + x]; };
  constexpr int kPixel = 4;
  int count = 0;
  for (int x = 0; x < columns; ++x) {
    count += (motion(x, 1).y <= -kPixel / 2) + (motion(x, rows - 2).y >= kPixel / 2);
  }
  for (int y = 0; y < rows; ++y) {
    count += (motion(1, y).x <= -kPixel / 2) + (motion(columns - 2, y).x >= kPixel / 2);
  }
  return static_cast<double>(count) / (columns * rows);
}

OffsetRules Encoding::offset_rules(const PlanLimits& plan) const {
  OffsetRules followed = rules.value_or(OffsetRules{.aq_strength = preset_aq_strength(preset)});
  if (!plan.has_offsets()) followed.tuning = {};
  followed.has_b_frames = has_b_frames && plan.bframes > 0;
  followed.includes_aq = true;
  return followed;
}

std::optional<FrameLoad> LoadMeter::next(const std::optional<FramePlan>& plan, uint64_t duration,
                                         std::optional<FrameType> type) {
  if (!plan || !plan->blocks) return std::nullopt;
  const BlockPlan& blocks = *plan->blocks;
  const OffsetRules rules = encoding_.offset_rules(plan->limits);
  if (blocks.size != size_ || rules != rules_) {
    size_ = blocks.size;
    rules_ = rules;
    choose_samples(blocks);
  }

  FrameLoad load{.type = type.value_or(plan->type), .preset = encoding_.preset, .size = size_};
  if (is_b(load.type) && !encoding_.has_b_frames) load.type = FrameType::kP;
  duration = known_duration(duration);
  // An encoder that gets no offsets sets the frame types apart by itself.
  const Quantizer quantizer{.bias = rules.tuning == CodecTuning{} ? type_qp(load.type) : 0};
  group_blocks(*plan, blocks, offsets_.next(plan, load.type, duration, quantizer).offsets, load);
  load.base_qp = offsets_.base_qp();
  return load;
}

void LoadMeter::choose_samples(const BlockPlan& blocks) {
  // A stride with no factor of the row's length comes to every column.
  const unsigned count = blocks.columns * blocks.rows;
  unsigned stride = (count + kMostSamples - 1) / kMostSamples;
  while (std::gcd(stride, blocks.columns) != 1) ++stride;
  const auto side = [](unsigned pixels, unsigned block) {
    return std::min<float>(pixels - block * kPlanBlockSize, kPlanBlockSize);
  };
  samples_.clear();
  OffsetGrid grid;
  float total = 0;
  for (unsigned block = stride / 2; block < count; block += stride) {
    const float area =
        side(size_.width, block % blocks.columns) * side(size_.height, block / blocks.columns);
    samples_.push_back({block, area});
    grid.samples.push_back(block);
    total += area;
  }
  for (Sample& sample : samples_) sample.share /= total;
  offsets_ = QpOffsets(std::move(grid), rules_);
}

void LoadMeter::group_blocks(const FramePlan& plan, const BlockPlan& blocks,
                             std::span<const float> qps, FrameLoad& load) {
  // The blocks' costs are for the planned references. Of any other, only the total is known.
  const bool intra = is_intra(load.type);
  const bool from_previous =
      !encoding_.has_b_frames || is_intra(plan.type) || (is_b(plan.type) && !is_b(load.type));
  const float cost_factor = from_previous ? cost_ratio(plan.prev_cost, plan.cost) : 1;
  const Vector* motion = from_previous ? blocks.motion : blocks.forward_motion;

  // Where the contrast grows, as in a fade from black, the reference's error grows with it.
  const float growth = std::log2(cost_ratio(plan.intra_cost, anchor_intra_cost_));
  const float amplified_qp = kQpPerOctave * std::clamp(growth, -2.0F, 2.0F);
  if (!is_b(load.type)) anchor_intra_cost_ = plan.intra_cost;

  std::array<GroupSums, kOctaves * kGroupsPerOctave> sums;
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
    const float log_step = qps[i] / kQpPerOctave;
    const float step = std::exp2(log_step);
    const int octave = std::clamp(static_cast<int>(log_cost - log_step), 0, kOctaves - 1);
    GroupSums& group = sums[octave * kGroupsPerOctave + (residual > kResidualBounds[0]) +
                            (residual > kResidualBounds[1])];
    group.share += share;
    group.squared_step += share * step * step;
    const float share_per_step = share / step;
    group.cost += share_per_step * (cost - kInterCharge);
    group.intra_cost += share_per_step * (intra_cost - kIntraCharge);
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
