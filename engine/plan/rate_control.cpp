#include "engine/plan/rate_control.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace cllookahead {

namespace {

/// With the offsets, these reach the finest and the coarsest quantizers in every block.
constexpr double kLowestLevel = -6;
constexpr double kHighestLevel = 72;

constexpr double kLargestLag = 4;  ///< In QP, of a rising level.

/// How many horizons are looked ahead. The frames beyond would weigh 5%.
constexpr double kHorizons = 3;

double level_for(const RateCurve& bits, double wanted) {
  return bits.crf_for(wanted, kLowestLevel, kHighestLevel);
}

bool is_blank(const FramePlan& plan) {
  constexpr uint64_t kBlankBlock = 11;  // A flat one costs 9.
  return plan.blocks && plan.intra_cost < kBlankBlock * counted_blocks(plan.blocks->size);
}

/// The list of coming frames is shorter than the window only before a drain.
bool sees_end(const FramePlan& plan) {
  return plan.blocks && plan.coming_types.size() + plan.limits.bframes < plan.limits.depth;
}

}  // namespace

double RateControl::Pending::leaves(double reference, double own) const {
  return is_b(type) ? reference : std::min(own, std::lerp(reference, own, renewed));
}

double RateControl::usual_level(Size size, const Rates& rates, double seconds) {
  return Demand::typical(1.0 * size.width * size.height, seconds)
      .crf_for_rate(1000.0 * rates.bitrate);
}

std::vector<double> RateControl::next(std::span<const Frame> run, Rates rates, double crf) {
  const bool is_ceiling = rates.bitrate == 0;
  if (is_ceiling) rates.bitrate = rates.peak;
  if (rates != budget_.rates) take_rates(rates);
  State state = after_pending();
  Balance& balance = state.balance;

  // From here on all is in coding order, where the frame that ends the run comes first.
  std::vector<Pending> frames;
  for (const Frame& frame : run) frames.push_back(measure(frame));
  std::ranges::stable_sort(frames, {}, &Pending::type);
  Pending& anchor = frames.front();
  const std::optional<FramePlan>& plan = run.back().plan;
  const ControlTuning& tuning = budget_.tuning();
  std::vector<Step> steps;
  double seconds = 0;
  for (const Pending& frame : frames) {
    steps.push_back({predictor_.corrected(frame.bits, frame.type), 1, frame.seconds});
    seconds += frame.seconds;
  }
  predictor_.add_coming(steps, plan, budget_, kHorizons * budget_.horizon());

  // The level of the stream.
  const Bounds limits = bounds(steps, balance);
  double level = even_level(steps, balance, budget_.horizon());
  if (plan && sees_end(*plan) && !is_ceiling) {
    const ptrdiff_t coming = std::ssize(plan->coming_types);
    level =
        final_level({steps.begin(), steps.begin() + std::ssize(frames) + coming}, balance, level,
                    budget_.elapsed + budget_.frame_seconds * static_cast<double>(coming));
  }
  // Whoever chose the bitrate knew the video, which is a hint where nothing else is known.
  if (anchor.starts_anew) level = std::lerp(level, std::min(level, kUsualLevel), tuning.first_hope);
  if (!is_ceiling)
    level -= std::clamp(tuning.eagerness * (level - limits.free), 0.0, tuning.largest_spree);
  settling_ = level_ ? settling_ * std::exp(-seconds / tuning.settling_time) : tuning.settling;
  const double wanted = level;
  level_ = level = steady_level(wanted, seconds);
  // Bits are wasted on a blank picture. Without a window, its level would also be far too fine for
  // the next one.
  if (plan && is_blank(*plan) && !is_ceiling) {
    level = std::max(level, usual_level(size_, rates, budget_.frame_seconds));
    if (budget_.limits.depth < kDeepWindow || wanted > level) level_ = level;
  }
  if (is_ceiling) level = std::max(std::min(level, limits.free), crf);

  // What the buffer allows the frame that ends the run.
  anchor.level = std::max(
      {level, limits.needed, level_for(steps.front().bits, largest_bits(balance, anchor))});
  if (anchor.starts_anew && !is_ceiling) {
    anchor.level = std::min(anchor.level, hopeful_level(steps.front(), balance, anchor));
  }
  if (plan && !is_intra(anchor.type) && anchor.level < state.reference) {
    refine(anchor, *plan, state.reference, spare_bits(steps, state, seconds));
    level_ = level = std::max(level, anchor.level);
  }

  budget_.pay(balance, predictor_.corrected(anchor.bits, anchor.type).at(anchor.level),
              anchor.seconds);
  std::vector<double> levels(run.size(), anchor.level);
  if (frames.size() > 1) {
    const double b_level = std::max(std::lerp(level, anchor.level, tuning.b_follow),
                                    bounds(std::span(steps).subspan(1), balance).needed);
    for (size_t i = 1; i < frames.size(); ++i) frames[i].level = levels[i - 1] = b_level;
  }
  pending_.insert(pending_.end(), frames.begin(), frames.end());
  return levels;
}

void RateControl::learn(const Coded& coded) {
  const Pending& frame = pending_.front();
  const double level = frame.level + coded.guard_qp;
  predictor_.learn(frame, level, coded.slice_bits, budget_);
  // A frame of a coarse layer, or a small fall in level, may refine nothing. If the falls then
  // added up unseen, a later frame would take the bits of them all.
  constexpr double kLeastRefined = 0.25;
  const double unspent = frame.bits.at(frame.level) - coded.slice_bits;
  const double paid = frame.refinement > 0 ? 1 - unspent / frame.refinement : 1;
  coded_.reference = std::lerp(coded_.reference, frame.leaves(coded_.reference, level),
                               std::clamp(paid, std::max(kLeastRefined, frame.renewed), 1.0));
  budget_.pay(coded_.balance, coded.bits - std::exchange(start_.header_bits, 0), frame.seconds);
  pending_.pop_front();
}

void RateControl::take_rates(const Rates& rates) {
  const bool is_first = std::exchange(budget_.rates, rates) == Rates{};
  budget_.elapsed = 0;
  level_.reset();
  coded_.balance = {std::min(coded_.balance.fill, budget_.buffer())};
  if (!is_first) return;
  coded_.balance.fill = start_.fill * budget_.buffer();
  budget_.pay(coded_.balance, start_.header_bits, 0);
  // At a very low rate, the pictures cannot pay for a library's settings text.
  coded_.balance.credit = std::max(coded_.balance.credit, -budget_.earned(0.25));
}

RateControl::State RateControl::after_pending() const {
  State state = coded_;
  for (const Pending& frame : pending_) {
    state.reference = frame.leaves(state.reference, frame.level);
    const double bits = predictor_.corrected(frame.bits, frame.type).at(frame.level);
    budget_.pay(state.balance, bits, frame.seconds);
    state.balance.doubt = std::hypot(state.balance.doubt, budget_.tuning().size_error * bits);
  }
  return state;
}

RateControl::Pending RateControl::measure(const Frame& frame) {
  constexpr double kFramesRemembered = 8;
  constexpr double kLongestMemory = 120;
  const auto& [plan, type, duration] = frame;
  const double seconds = seconds_of(std::max<uint64_t>(budget_.rates.usable(duration), 1));
  double& usual = budget_.frame_seconds;
  usual += (seconds - usual) / (usual > 0 ? kFramesRemembered : 1);
  budget_.elapsed = std::min(budget_.elapsed + seconds, kLongestMemory);
  if (plan && plan->blocks) budget_.limits = plan->limits;
  const Pending pending{
      predictor_.measure(plan, type, duration, budget_, level_.value_or(kUsualLevel)), seconds};
  if (pending.starts_anew) {
    level_.reset();
    coded_.balance.lost = 0;
  }
  return pending;
}

// The level at which the coming frames spend what they earn and the surplus. A frame counts for
// less the farther off it is, so that nothing jumps as it comes into view.
double RateControl::even_level(std::span<const Step> steps, const Balance& balance,
                               double horizon) const {
  const ControlTuning& tuning = budget_.tuning();
  RateCurve bits;
  double earned = 0;
  double frames = 0;
  for (const Step& step : steps) {
    const double weight = std::exp(-(frames + step.frames / 2) / horizon);
    bits.add(step.bits, weight);
    earned += weight * budget_.earned(step.seconds);
    frames += step.frames;
  }
  const double wanted = std::clamp(tuning.spent * earned + budget_.surplus(balance, tuning.target) +
                                       tuning.regret * balance.lost,
                                   tuning.least_spent * earned, (1 + tuning.most_extra) * earned);
  // Where a coarser quantizer saves little, as on text, paying a debt fast would ruin the picture.
  const double bearable = level_for(bits, tuning.spent * earned) + tuning.largest_penalty;
  return std::min(level_for(bits, wanted), std::max(bearable, level_.value_or(kHighestLevel)));
}

// A debt must be paid by the end of a stream, but a surplus need not all be spent. A stream of a
// few frames would be ruined by keeping its average, so each may take a second's bits.
double RateControl::final_level(std::vector<Step> steps, const Balance& balance, double level,
                                double seconds) const {
  const double lacking = 1 - seconds;
  if (lacking > 0) steps.push_back({{}, 1, lacking});
  if (budget_.rates.is_constant()) {
    if (lacking > 0) return level;
    const ControlTuning& tuning = budget_.tuning();
    RateCurve bits;
    double earned = 0;
    for (const Step& step : steps) {
      bits.add(step.bits);
      earned += budget_.earned(step.seconds);
    }
    // What the stream has taken from its first fill is a debt too.
    const double even = level_for(bits, earned + balance.credit);
    if (even > level) return std::min(even, level + tuning.largest_penalty);
    // Bits buy little here, so only a stream that is a whole buffer short spends what it has kept.
    const double spare = std::min(balance.credit - budget_.buffer(),
                                  balance.fill - tuning.reserve * budget_.buffer());
    if (spare <= 0) return level;
    return std::lerp(level, std::min(level, level_for(bits, earned + spare)), tuning.last_spree);
  }
  if (lacking > 0) return even_level(steps, {.credit = std::max(balance.credit, 0.0)}, INFINITY);
  const double even = even_level(steps, balance, INFINITY);
  return std::max(even, std::lerp(level, even, budget_.tuning().last_spree));
}

// Each later step narrows the levels that neither empty the buffer nor lose bits. Where none is
// left, the level will have to change at the step that last moved the other bound, so that bound
// is the best until then. This is how a keyframe finds a full buffer.
RateControl::Bounds RateControl::bounds(std::span<const Step> steps, const Balance& balance) const {
  Bounds bounds{kLowestLevel, kHighestLevel};
  if (!budget_.rates.has_vbv()) return bounds;
  const double size = budget_.buffer();
  const double reserve = budget_.tuning().reserve * size + std::min(balance.doubt, size / 4);
  const double most_frames = std::max<double>(budget_.limits.depth, budget_.horizon());
  RateCurve bits;
  double income = 0;
  double frames = 0;
  for (const Step& step : steps) {
    if ((frames += step.frames) > most_frames + 1) break;
    bits.add(step.bits);
    // A buffer that is below the reserve is refilled from half of what comes in.
    const double available =
        balance.fill + income + (step.frames - 1) / step.frames * budget_.refill(step.seconds);
    const double needed = level_for(bits, std::max(available - reserve, available / 2));
    if (needed > bounds.free) return {bounds.free, bounds.free};
    bounds.needed = std::max(bounds.needed, needed);

    income += budget_.refill(step.seconds);
    const double lost = balance.fill + income - size;
    const double free = lost > 0 ? level_for(bits, lost) : kHighestLevel;
    if (free < bounds.needed) {
      bounds.free = bounds.needed;
      break;
    }
    bounds.free = std::min(bounds.free, free);
  }
  if (!budget_.rates.is_constant()) bounds.free = kHighestLevel;
  return bounds;
}

double RateControl::steady_level(double wanted, double seconds) const {
  const ControlTuning& tuning = budget_.tuning();
  seconds *= 1 + settling_;
  const double last = level_.value_or(wanted);
  // A deep debt shows that the predictions were too low, so they must not lower the level yet.
  constexpr double kDeepDebtSeconds = 2;
  if (!budget_.rates.has_vbv() && coded_.balance.credit < -budget_.earned(kDeepDebtSeconds)) {
    wanted = std::max(wanted, last);
  }
  const double lag = wanted < last ? tuning.falling_lag : tuning.rising_lag;
  const double step = (wanted - last) * -std::expm1(-seconds / lag);
  // Far above the level of ordinary footage, each second shows.
  const double usual = usual_level(size_, budget_.rates, budget_.frame_seconds);
  const double haste = 1 + std::max(last - usual - kQpPerOctave, 0.0) * tuning.haste;
  // Bits double with each octave that the level lags.
  return std::max(last + std::max(step, -haste * tuning.fastest_fall * seconds),
                  wanted - kLargestLag);
}

// A new picture may take what the buffer has. But a link without delay feels a large frame, so
// there that holds only after a still picture, whose frames leave the link idle.
double RateControl::largest_bits(const Balance& balance, const Pending& anchor) const {
  constexpr double kInstantShare = 0.5;
  const ControlTuning& tuning = budget_.tuning();
  if (!budget_.rates.has_vbv()) return INFINITY;
  if (anchor.renewed < SizePredictor::kMostlyNew) return tuning.largest_frame * balance.fill;
  const bool is_felt = budget_.limits.depth == 0 && !predictor_.is_still();
  return (is_felt ? kInstantShare : tuning.largest_picture) * balance.fill;
}

// With no window, a new picture that is far too rich for the bitrate is most likely a still one.
// The link is idle at the start too.
double RateControl::hopeful_level(const Step& step, const Balance& balance,
                                  const Pending& anchor) const {
  constexpr double kCoarseLevel = 38;
  if (budget_.limits.depth > 0 || !budget_.rates.is_constant()) return kHighestLevel;
  const double bits = start_.header_bits > 0 ? budget_.tuning().largest_picture * balance.fill
                                             : largest_bits(balance, anchor);
  return std::max(level_for(step.bits, bits), kCoarseLevel);
}

// A large frame must still find the buffer as full as it needs. Nor is a picture refined beyond
// what a keyframe can hold just before it comes, which would only deepen the drop.
double RateControl::spare_bits(std::span<const Step> steps, const State& state,
                               double seconds) const {
  const ControlTuning& tuning = budget_.tuning();
  const double earned = budget_.earned(seconds);
  double spare =
      std::max(budget_.surplus(state.balance, tuning.target - tuning.refinement_slack) + earned,
               earned * std::min(settling_, 1.0));
  if (!budget_.rates.has_vbv()) return spare;
  double fill = state.balance.fill;
  spare = std::min(spare, tuning.largest_frame * fill - steps.front().bits.at(state.reference));
  if (start_.is_guard_weak) {
    // Refining text can take several times the prediction, most of all from the coarsest
    // quantizers.
    const double octaves = std::clamp((kLargestCrf - state.reference) / kQpPerOctave, 0.9, 2.0);
    spare = std::min(spare, tuning.unguarded_refinement * octaves * fill);
  }
  const double size = budget_.buffer();
  const double near = std::min(budget_.frame_seconds * budget_.limits.key_int_max / 2, 1.0);
  double ahead = 0;
  for (const Step& step : steps) {
    const double bits = step.bits.at(state.reference);
    if (step.is_due && bits > size && ahead < near) return 0;
    const double left = fill - std::min(bits + tuning.reserve * size, size);
    if (step.is_intra) return std::min(spare, left);
    if (ahead > 0 && step.frames == 1 && bits > size / 2) spare = std::min(spare, left);
    fill += budget_.refill(step.seconds) - bits;
    if ((ahead += step.seconds) > 2 * size / budget_.refill(1) + near) break;
  }
  return spare;
}

// The model takes all frames to have one level. Where the level falls, what a frame carries over
// must be coded more finely too, and in a still picture that is all that it costs.
void RateControl::refine(Pending& anchor, const FramePlan& plan, double reference,
                         double spare_bits) const {
  const RateCurve carried = predictor_.intra_bits(
      budget_.tuning().refinement *
      static_cast<double>(plan.intra_cost - std::min(plan.cost, plan.intra_cost)));
  const double present = carried.at(reference);
  if (present <= 0) return;
  anchor.level =
      std::clamp(level_for(carried, present + std::max(spare_bits, 0.0) /
                                                  std::max(predictor_.factor(anchor.type), 1.0)),
                 anchor.level, reference);
  anchor.refinement = std::max(carried.at(anchor.level) - present, 0.0);
  anchor.bits.add(carried, anchor.refinement / carried.at(anchor.level));
}

}  // namespace cllookahead
