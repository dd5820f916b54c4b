#include "engine/plan/rate_model.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <numbers>

#include "engine/plan/rate_model_constants.hpp"

namespace cllookahead {

namespace rate_formula {

namespace {

float blocks_in(Size size) {
  return static_cast<float>(size.width) * static_cast<float>(size.height) /
         (kPlanBlockSize * kPlanBlockSize);
}

}  // namespace

Row::Row(const FrameLoad& load, const BlockGroup& group, Size size, double crf,
         const ColourLoad& colour, float finest_step) {
  constexpr float kFineStep = 18 / kQpPerOctave;
  constexpr double kLeastColour = 1.0 / 16;  // Less is the chance of sampling.
  const float side = std::sqrt(blocks_in(size) / blocks_in(load.size));
  const float scale = std::log2(side);
  const auto wanted_step = static_cast<float>(group.step + crf / kQpPerOctave);
  const float step = std::max(wanted_step, finest_step);
  const float octaves = step - group.step;
  const float inter = is_intra(load.type) ? 0 : 1;
  traits = {.constant = 1,
            .step = step,
            .cost = group.cost - octaves,
            .intra_cost = group.intra_cost - octaves,
            .inherited = group.inherited,
            .moving = group.moving,
            .inter = inter,
            .b_frame = is_b(load.type) ? 1.0F : 0,
            .spread = inter * load.spread,
            .grain = load.grain,
            .sharpness = load.sharpness,
            .scale = scale,
            .scale_inter = scale * inter,
            .scale_grain = scale * load.grain,
            .scale_sharpness = scale * load.sharpness};
  blocks = group.share * blocks_in(load.size);
  refinement = blocks * std::clamp(wanted_step + group.refined - finest_step, 0.0F, group.refined);
  fineness = blocks * std::max(kFineStep - step, 0.0F);
  const double detail = is_intra(load.type) ? colour.detail : colour.change_detail;
  const double change = is_intra(load.type) ? 0 : colour.change;
  colour_blocks = std::max(detail, change) > kLeastColour ? blocks : 0;
  if (colour_blocks > 0) {
    traits.colour_detail = static_cast<float>(std::log2(detail + kLeastColour)) - step;
    traits.colour_change = static_cast<float>(std::log2(change + kLeastColour)) - step;
    traits.colour_roughness =
        inter * static_cast<float>(std::min(colour.roughness, std::numbers::sqrt2));
  }
  step_energy = group.share * std::exp2(2 * step);
  detail_energy = group.share * load.detail_energy * std::max(1 - side, 0.0F);
}

TotalTraits traits_of(const FrameTotals& totals, double crf) {
  constexpr float kLeastCost = 2.5F;  // A block that is predicted perfectly is charged about 3.
  const auto blocks = static_cast<float>(counted_blocks(totals.size));
  const float cost =
      std::log2(std::max(static_cast<float>(totals.cost) / blocks - kLeastCost, 0.3F)) - 6;
  const auto octaves =
      static_cast<float>(crf + duration_shift(totals.seconds) - kUsualLevel) / kQpPerOctave;
  const float intra = is_intra(totals.type) ? 1 : 0;
  const float b_frame = is_b(totals.type) ? 1 : 0;
  return {.constant = 1,
          .intra = intra,
          .b_frame = b_frame,
          .b_reference = totals.type == FrameType::kBRef ? 1.0F : 0,
          .cost = cost,
          .b_cost = b_frame * cost,
          .intra_cost = std::log2(static_cast<float>(totals.intra_cost) / blocks + 1) - 9,
          .step = octaves,
          .intra_step = intra * octaves,
          .b_step = b_frame * octaves,
          .cost_step = std::min(cost, 5.0F) * octaves};
}

namespace {

/// 2^(weights . traits), kept within the range of a float. Inlined, it drops the weights that are
/// 0.
template <typename AnyTraits>
[[gnu::always_inline]] inline float power(const AnyTraits& weights, const AnyTraits& traits) {
  using Numbers = std::array<float, sizeof(AnyTraits) / sizeof(float)>;
  constexpr float kFarthest = 60;
  const auto left = std::bit_cast<Numbers>(weights);
  const auto right = std::bit_cast<Numbers>(traits);
  float sum = 0;
#pragma GCC unroll 16
  for (size_t i = 0; i < left.size(); ++i) {
    if (left[i] != 0) sum += left[i] * right[i];
  }
  return std::exp2(std::clamp(sum, -kFarthest, kFarthest));
}

template <const Term& kTerm>
double as_ramp(const Traits& traits) {
  return power(kTerm.height, traits) * std::log2(1 + power(kTerm.gate, traits));
}

template <const Term& kTerm>
double as_switch(const Traits& traits) {
  const float gate = power(kTerm.gate, traits);
  return power(kTerm.height, traits) * (gate / (1 + gate));
}

constexpr float kNoFinestStep = -std::numeric_limits<float>::infinity();

double ordinary_bits(const Row& row) {
  const double bits = row.blocks * (as_ramp<kResidual>(row.traits) + as_switch<kSide>(row.traits));
  return row.refinement > 0 ? bits + row.refinement * as_ramp<kRefinement>(row.traits) : bits;
}

double preset_factor(const FrameLoad& load) {
  const PresetShift& shift = kPresetShifts[index_of(load.preset)];
  return std::exp2(is_intra(load.type) ? shift.intra_bits : shift.inter_bits);
}

}  // namespace
}  // namespace rate_formula

double predict_bits(const FrameLoad& load, Size size, double crf, const ColourLoad& colour) {
  using namespace rate_formula;
  double bits = kHeaderBits;
  for (const BlockGroup& group : load.groups) {
    const Row row(load, group, size, crf, colour);
    const Traits& traits = row.traits;
    bits += ordinary_bits(row);
    if (row.fineness > 0) bits += row.fineness * as_switch<kFineResidual>(traits);
    if (row.colour_blocks > 0) {
      bits += row.colour_blocks * (as_ramp<kColourDetail>(traits) + as_ramp<kColourChange>(traits) +
                                   as_switch<kColourRounding>(traits));
    }
  }
  return bits * preset_factor(load);
}

double predict_steered_bits(const FrameLoad& load, Size size, double crf) {
  using namespace rate_formula;
  double bits = kHeaderBits;
  for (const BlockGroup& group : load.groups) {
    bits += ordinary_bits(Row(load, group, size, crf, {}, kNoFinestStep));
  }
  return bits * preset_factor(load);
}

double guess_bits(const FrameTotals& totals, Size size, double crf) {
  using namespace rate_formula;
  const double blocks = blocks_in(totals.size);
  return blocks * std::pow(blocks_in(size) / blocks, kBitsByPixels) *
         power(kFromTotals, traits_of(totals, crf));
}

LumaError predict_error(const FrameLoad& load, Size size, double crf) {
  using namespace rate_formula;
  double coded = kLeastError;
  double lost = 0;
  for (const BlockGroup& group : load.groups) {
    const Row row(load, group, size, crf, {}, kNoFinestStep);
    coded += row.step_energy *
             (as_switch<kPictureError>(row.traits) + as_switch<kChangeError>(row.traits));
    if (row.detail_energy > 0) lost += row.detail_energy * as_switch<kScalingLoss>(row.traits);
  }
  coded *= std::exp2(kPresetShifts[index_of(load.preset)].error);
  return {coded, coded + lost};
}

double psnr_of(double error) { return 10 * std::log10(255 * 255 / error); }

namespace {

/// What a tally keeps of itself with each frame. The model's error changes with the scene, so
/// those of P- and B-frames forget within half a second.
constexpr double kKeptOfAll = 0.98;
constexpr double kKeptOfInter = 0.93;
/// With each I-frame.
constexpr double kKeptOfIntra = 0.5;
/// The factor of all frames weighs in each kind's with this share of their tally.
constexpr double kShareOfAll = 0.01;

}  // namespace

void RateCorrection::learn(FrameType type, double predicted, double coded) {
  const auto update = [&](Tally& tally, double kept, bool counts) {
    tally = {tally.predicted * kept + (counts ? predicted : 0),
             tally.coded * kept + (counts ? coded : 0)};
  };
  update(all_, kKeptOfAll, true);
  if (is_intra(type)) update(by_kind_[0], kKeptOfIntra, true);
  for (const int kind : {1, 2}) update(by_kind_[kind], kKeptOfInter, kind == kind_of(type));
}

double RateCorrection::factor(FrameType type) const {
  if (all_.predicted <= 0) return 1;
  const Tally& own = by_kind_[kind_of(type)];
  return (own.coded + kShareOfAll * all_.coded) / (own.predicted + kShareOfAll * all_.predicted);
}

}  // namespace cllookahead
