#include "engine/plan/x264_stats.hpp"

#include <algorithm>
#include <cmath>
#include <iomanip>
#include <numeric>
#include <sstream>
#include <utility>

namespace cllookahead {
namespace {

struct SizeParts {
  int texture;
  int vectors;
  int fixed;
};

/// x264 expects texture to shrink with the power 1.1 of the step and vectors with its root. The
/// split is the one that gives the frame the slope of its curve.
SizeParts split_size(const RateCurve& curve, double crf) {
  constexpr double kTexturePower = 1.1;
  constexpr double kVectorPower = 0.5;
  constexpr int kHeaderBits = 80;
  constexpr double kMostBits = 1e8;  // x264 keeps them in an int, also for a larger picture.
  const double power = std::log2(curve.at(crf - 3) / curve.at(crf + 3));
  const double texture =
      std::clamp((power - kVectorPower) / (kTexturePower - kVectorPower), 0.01, 1.0);
  const double bits = std::clamp(curve.at(crf) - kHeaderBits, 2.0, kMostBits);
  return {static_cast<int>(std::ceil(bits * texture)), static_cast<int>(bits * (1 - texture)),
          kHeaderBits};
}

Encoding encoding_of(const X264Pass& pass) {
  Encoding encoding{pass.preset, std::nullopt, pass.limits.bframes > 0};
  if (pass.has_mbtree) {
    // Only references have records, so the other B-frames cannot be made any finer.
    encoding.rules = Encoding::clx264enc(pass.preset).rules;
    LayerTuning& unreferenced = encoding.rules->tuning.window.top;
    unreferenced = {.level = unreferenced.level};
    // Those keep all of x264's AQ, so their references must too.
    encoding.rules->tuning.window.aq = 0;
  }
  return encoding;
}

}  // namespace

std::string FrameStats::line(int64_t coding_position, double crf) const {
  const double qp = crf + qp_above_crf;
  const SizeParts size = split_size(curve, crf);
  std::ostringstream line;
  line.imbue(std::locale::classic());
  line << std::fixed << std::setprecision(2);
  // Direct prediction is spatial, and references stay in their usual order.
  line << "in:" << position << " out:" << coding_position << " type:" << x264_letter(type)
       << " dur:" << ticks << " cpbdur:" << ticks << " q:" << qp
       << " aq:" << std::max(qp + mean_offset, 0.0) << " tex:" << size.texture
       << " mv:" << size.vectors << " misc:" << size.fixed << " imb:" << intra_blocks
       << " pmb:" << inter_blocks << " smb:0 d:s ref:";
  if (const auto& [luma, chroma] = weights; luma) {
    line << "w:" << luma->shift << ',' << luma->scale << ',' << luma->offset;
    if (chroma) {
      line << ',' << chroma->front().shift;
      for (const FadeWeight& weight : *chroma) line << ',' << weight.scale << ',' << weight.offset;
    }
    line << ' ';
  }
  line << ";\n";
  return line.str();
}

X264Stats::X264Stats(const X264Pass& pass, const PlanLimits& plan, Output output)
    : pass_(pass),
      output_(std::move(output)),
      repair_(pass.limits),
      offsets_(pass.grid, encoding_of(pass).offset_rules(plan)),
      meter_(encoding_of(pass)) {}

void X264Stats::start_after(const std::optional<FramePlan>& anchor) {
  offsets_.next(anchor, FrameType::kIdr, kNeutralDuration);
  meter_.next(anchor, kNeutralDuration, FrameType::kIdr);
}

void X264Stats::add(Frame frame) {
  // Under a shorter limit than the plan's, the IDRs for the plan's limit would only add keyframes.
  repair_.restart_intervals(pass_.limits.key_int_max < frame.plan.limits.key_int_max);
  const Frame& newest = waiting_.emplace_back(std::move(frame));
  put_out(repair_.push(newest.plan, newest.keyframe_requested));
}

void X264Stats::put_out(const std::vector<FrameType>& types) {
  std::vector<std::pair<FrameStats, std::vector<uint8_t>>> run;
  for (size_t i = 0; i < types.size(); ++i) {
    FrameStats stats = describe(waiting_[i], codable_type(types[i]));
    std::vector<uint8_t> record = mbtree_record(waiting_[i], stats);
    run.emplace_back(stats, std::move(record));
    if (is_b(types[i])) continue;

    // Coding order: the frame that ends the run, then its B-reference, then the other B-frames.
    std::ranges::stable_sort(run, {}, [](const auto& frame) { return frame.first.type; });
    for (const auto& frame : std::exchange(run, {})) output_(frame.first, frame.second);
  }
  waiting_.erase(waiting_.begin(), waiting_.begin() + std::ssize(types));
}

// x264 lets its shortest keyframe interval reach only past half of its longest. A later cut that
// must be no keyframe becomes a P-frame, whose blocks can still be intra.
FrameType X264Stats::codable_type(FrameType type) {
  if (type == FrameType::kIdr) last_keyframe_ = position_;
  if (type != FrameType::kI) return type;
  const int64_t distance = position_ - last_keyframe_;
  if (distance > pass_.limits.key_int_max / 2) return FrameType::kP;
  key_int_min_ = std::max<unsigned>(key_int_min_, distance + 1);
  return type;
}

FrameStats X264Stats::describe(const Frame& frame, FrameType type) {
  const FrameLoad load = meter_.next(frame.plan, frame.duration, type).value_or(FrameLoad{});
  const int blocks = static_cast<int>(pass_.grid.blocks());
  FrameStats stats{.position = position_++,
                   .type = type,
                   .ticks = frame.ticks,
                   .qp_above_crf = load.base_qp + static_cast<float>(6 * (pass_.bit_depth - 8)),
                   .intra_blocks = static_cast<int>(load.intra_share * static_cast<float>(blocks)),
                   .curve = RateCurve::bits_of(load, pass_.grid.size)};
  stats.inter_blocks = blocks - stats.intra_blocks;
  // With MB-tree, x264 drops its `pbratio` but keeps its `ipratio`.
  if (!pass_.has_mbtree || is_intra(type)) stats.qp_above_crf += type_qp(type);

  // Weights hold only against the frame that they were estimated from.
  if (type == FrameType::kP && last_planned_anchor_ == last_anchor_) stats.weights = frame.weights;
  if (!is_b(frame.plan.type)) last_planned_anchor_ = stats.position;
  if (!is_b(type)) last_anchor_ = stats.position;
  return stats;
}

// H.264's slice type, then each offset as a big-endian number with 8 bits after the point.
std::vector<uint8_t> X264Stats::mbtree_record(const Frame& frame, FrameStats& stats) {
  constexpr uint8_t kSliceTypes[] = {2, 2, 0, 1};
  constexpr float kLargest = 127;
  const FrameType type = stats.type;
  if (!pass_.has_mbtree) return {};
  const std::span offsets = offsets_.next(frame.plan, type, kNeutralDuration).offsets;
  if (type == FrameType::kB) return {};
  // A record takes the place of x264's AQ. The second pass finds the level itself, and keeps its
  // `ipratio`, which the tuning's offsets are meant to replace.
  const float level = offsets_.base_qp() + (is_intra(type) ? type_qp(type) : 0);
  for (float& offset : offsets) offset -= level;
  stats.mean_offset =
      std::reduce(offsets.begin(), offsets.end()) / static_cast<float>(offsets.size());

  std::vector<uint8_t> record(1 + 2 * offsets.size(), kSliceTypes[index_of(type)]);
  for (uint8_t* out = &record[1]; const float offset : offsets) {
    const auto fixed_point = static_cast<int16_t>(256 * std::clamp(offset, -kLargest, kLargest));
    *out++ = static_cast<uint8_t>(fixed_point >> 8);
    *out++ = static_cast<uint8_t>(fixed_point);
  }
  return record;
}

}  // namespace cllookahead
