#include "engine/plan/forecast.hpp"

#include <algorithm>
#include <cmath>

#include "engine/plan/rate_model.hpp"
#include "engine/plan/rate_model_formula.hpp"

namespace cllookahead {

// Frames say little of a much larger one: black of the shot after it, or text that scrolls in at
// the border, which no cost counts, of a page that turns. So only a like part is corrected.
void Forecast::Tally::correct(RateCurve& bits) const {
  constexpr double kLargestLike = 2;
  if (frames < 1e-3) return;
  for (int k = 0; k < RateCurve::kKnots; ++k) {
    const double like = std::min(bits.knots[k], kLargestLike * formula.knots[k] / frames);
    bits.knots[k] += (model.knots[k] / formula.knots[k] - 1) * like * std::min(frames, 1.0);
  }
}

std::optional<Forecast::Measured> Forecast::add(const std::optional<FramePlan>& plan, Size size,
                                                uint64_t duration, std::optional<FrameType> type) {
  constexpr double kKept = 0.95;
  const std::optional<FrameLoad> load = meter_.next(plan, duration, type);
  if (!load || !plan) return std::nullopt;
  if (size != size_) tallies_ = {};
  size_ = size;
  newest_ = *load;
  const RateCurve bits = RateCurve::bits_of(*load, size);
  for (Tally& tally : tallies_) {
    tally.formula.scale(kKept);
    tally.model.scale(kKept);
    tally.frames *= kKept;
  }
  Tally& own = tallies_[kind_of(load->type)];
  own.model.add(bits);
  ++own.frames;
  own.formula.add(formula_bits(load->type, is_intra(load->type) ? plan->intra_cost : plan->cost,
                               std::max(plan->intra_cost, plan->cost),
                               seconds_of(known_duration(duration))));
  return Measured{*load, bits};
}

FrameType Forecast::coded_type(FrameType planned) const {
  return is_b(planned) && !has_b_frames_ ? FrameType::kP : planned;
}

RateCurve Forecast::formula_bits(FrameType type, uint64_t cost, uint64_t intra_cost,
                                 double seconds) const {
  RateCurve bits = guess_curve({type, newest_.size, cost, intra_cost, seconds}, size_);
  for (double& knot : bits.knots) knot += rate_formula::kHeaderBits;
  return bits;
}

RateCurve Forecast::as_keyframe(const FramePlan& newest, double seconds) const {
  RateCurve bits = formula_bits(FrameType::kIdr, newest.intra_cost, newest.intra_cost, seconds);
  tallies_[kind_of(FrameType::kIdr)].correct(bits);
  return bits;
}

std::vector<RateCurve> Forecast::bits(const FramePlan& newest, double seconds) const {
  std::vector<RateCurve> frames;
  frames.reserve(newest.coming_costs.size());
  uint64_t intra_cost = newest.intra_cost;
  for (size_t i = 0; i < newest.coming_costs.size(); ++i) {
    const FrameType type = coded_type(newest.coming_types[i]);
    const uint64_t cost = newest.coming_costs[i];
    intra_cost = is_intra(type) ? cost : std::max(intra_cost, cost);
    RateCurve& bits = frames.emplace_back(formula_bits(type, cost, intra_cost, seconds));
    tallies_[kind_of(type)].correct(bits);
  }
  return frames;
}

// A frame's error follows its picture, so a shot that has not begun is taken to be ordinary.
std::vector<Demand> Forecast::demands(const FramePlan& newest, double seconds) const {
  const Demand typical = Demand::typical(1.0 * size_.width * size_.height, seconds);
  // A stock encoder cannot be held back at once, so its start is planned with care.
  constexpr double kFirstMargin = 1.5;
  const RateCurve present = RateCurve::errors_of(newest_, size_, seconds);
  std::vector<Demand> frames;
  uint64_t intra_cost = newest.intra_cost;
  for (const RateCurve& own : bits(newest, seconds)) {
    const uint64_t cost = newest.coming_costs[frames.size()];
    const FrameType type = coded_type(newest.coming_types[frames.size()]);
    intra_cost = is_intra(type) ? cost : std::max(intra_cost, cost);
    const double growth = cost_ratio(intra_cost, newest.intra_cost);
    const double likeness = std::min(growth, 1 / growth);
    Demand& frame = frames.emplace_back(Demand{own, {}, seconds, typical.pixel_seconds});
    if (tallies_[kind_of(type)].frames == 0) frame.bits.scale(kFirstMargin);
    frame.error.add(present, likeness);
    frame.error.add(typical.error, 1 - likeness);
  }
  return frames;
}

}  // namespace cllookahead
