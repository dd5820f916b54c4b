#include "engine/plan/rate_control.hpp"

#include <algorithm>
#include <cmath>

namespace cllookahead {

namespace {

/// The buffer that the tunings are fitted for.
constexpr double kFittedBufferSeconds = 0.6;

/// Bits that a full buffer would lose buy at most this many QP.
constexpr double kLargestSpree = 12;

/// The shares of the bitrate that a debt and a surplus can lead to.
constexpr double kLeastSpent = 0.25;
constexpr double kLeastSpentInBuffer = 0.7;
constexpr double kMostSpent = 1.7;

/// The factor by which one frame can count as larger than predicted.
constexpr double kLargestError = 3;

constexpr double kFramesRemembered = 8;

/// The share by which a frame's size may well exceed its forecast.
constexpr double kForecastError = 0.25;

/// The share of its intra cost from which a frame counts as a new picture.
constexpr double kMostlyNew = 0.5;

constexpr double kFirstForecast = 0.6;

/// How many horizons are looked ahead. The frames beyond would weigh 5%.
constexpr double kHorizons = 3;

double bits_in(int kbit) { return 1000.0 * kbit; }

bool is_blank(const FramePlan& plan) {
  constexpr uint64_t kBlankBlock = 11;  // A flat one costs 9.
  const auto counted = [](int blocks) { return static_cast<uint64_t>(std::max(blocks - 2, 1)); };
  return plan.blocks &&
         plan.intra_cost < kBlankBlock * counted(plan.blocks->columns) * counted(plan.blocks->rows);
}

}  // namespace

void RateControl::Usual::add(const RateCurve& frame, double kept) {
  weight = kept * weight + 1;
  bits.scale(1 - 1 / weight);
  bits.add(frame, 1 / weight);
}

double RateControl::Pending::leaves(double reference, double own) const {
  return is_b(type) ? reference : std::min(own, std::lerp(reference, own, renewed));
}

double RateControl::usual_level(Size size, const Rates& rates, double seconds) {
  return Demand::typical(1.0 * size.width * size.height, seconds)
      .crf_for_rate(bits_in(rates.bitrate));
}

void RateControl::resume(const RateControl& earlier) {
  if (earlier.size_ != size_) return;
  forecast_ = earlier.forecast_;
  usual_ = earlier.usual_;
}

std::vector<double> RateControl::next(std::span<const Frame> run, Rates rates, double crf) {
  const bool is_ceiling = rates.bitrate == 0;
  if (is_ceiling) rates.bitrate = rates.peak;
  if (rates != rates_) take_rates(rates);
  Balance balance = balance_;
  double reference = reference_level_;
  for (const Pending& frame : pending_) {
    reference = frame.leaves(reference, frame.level);
    const double bits = corrected(frame.bits, frame.type).at(frame.level);
    pay(balance, bits, frame.seconds);
    balance.doubt = std::hypot(balance.doubt, kForecastError * bits);
  }

  // From here on all is in coding order, where the frame that ends the run comes first.
  std::vector<Pending> frames;
  for (const Frame& frame : run) frames.push_back(measure(frame));
  std::ranges::stable_sort(frames, {}, &Pending::type);
  Pending& anchor = frames.front();
  const std::optional<FramePlan>& plan = run.back().plan;
  std::vector<Step> steps;
  double seconds = 0;
  for (const Pending& frame : frames) {
    steps.push_back({corrected(frame.bits, frame.type), 1, frame.seconds});
    seconds += frame.seconds;
  }
  foreseen_ =
      plan && plan->blocks ? forecast_.bits(*plan, size_, seconds_) : std::vector<RateCurve>();
  // With no example of an inter frame the forecast errs on the high side, which a guard need not.
  const bool is_first = plan && plan->number == 0;
  for (RateCurve& bits : foreseen_) bits.scale(is_first && rates_.has_vbv() ? kFirstForecast : 1);
  add_coming(steps, plan);

  const Bounds limits = bounds(steps, balance);
  double level = even_level(steps, balance, horizon_frames());
  if (plan && sees_end(*plan)) {
    level = final_level({steps.begin(), steps.begin() + std::ssize(frames) + std::ssize(foreseen_)},
                        balance, level);
  }
  if (is_ceiling) {
    level = std::max(std::min(steady_level(level, seconds), limits.free), crf);
  } else {
    level -= std::clamp(tuning().eagerness * (level - limits.free), 0.0, kLargestSpree);
    level = steady_level(level, seconds);
    // Bits are wasted on a blank picture, and its level would be far too fine for the next.
    if (plan && is_blank(*plan))
      level_ = level = std::max(level, usual_level(size_, rates_, seconds_));
  }
  anchor.level = std::max(level, limits.needed);
  if (rates_.has_vbv()) {
    anchor.level =
        std::max(anchor.level, level_for(steps.front().bits, largest_bits(balance, anchor)));
  }
  if (plan && !is_intra(anchor.type) && anchor.level < reference) {
    refine(anchor, *plan, reference, spare_bits(steps, balance, reference, seconds));
    steps.front().bits = corrected(anchor.bits, anchor.type);
    level = std::max(level, anchor.level);
    level_ = level;
  }

  double b_level = level;
  if (frames.size() > 1) {
    pay(balance, steps.front().bits.at(anchor.level), anchor.seconds);
    b_level = std::max(std::lerp(level, anchor.level, tuning().b_follow),
                       bounds(std::span(steps).subspan(1), balance).needed);
    for (Pending& frame : std::span(frames).subspan(1)) frame.level = b_level;
  }

  pending_.insert(pending_.end(), frames.begin(), frames.end());
  std::vector<double> levels(run.size(), b_level);
  levels.back() = anchor.level;
  return levels;
}

// The model may be wrong by any factor about a frame that is nearly empty, which says nothing of
// the others. So these bits are added to both sides of a comparison.
double RateControl::neutral_bits() const {
  return tuning().neutral_bits * bits_in(rates_.bitrate) * seconds_;
}

void RateControl::learn(const Coded& coded) {
  const Pending& frame = pending_.front();
  const double neutral = neutral_bits();
  const double level = frame.level + coded.guard_qp;
  const double predicted = frame.bits.at(level) + neutral;
  // With no guard it is safer to expect of the frames to come the intra frames' error, and more:
  // a small residual is harder to predict than a whole picture.
  const double intra = std::max(correction_.factor(FrameType::kIdr), 1.0);
  const double prior = rates_.has_vbv() ? 1 : std::min(intra * intra, kLargestError);
  const bool is_empty = predicted < 1.5 * neutral && coded.slice_bits < neutral / 2;
  const double found =
      coded.slice_bits + neutral * (is_empty ? prior : correction_.factor(frame.type));
  const double explained = std::min(found, kLargestError * predicted);
  correction_.learn(frame.type, predicted, explained);
  unexplained_ += ((found - explained) / typical_.at(level) - unexplained_) / kFramesRemembered;
  reference_level_ = frame.leaves(reference_level_, level);
  pay(balance_, coded.bits, frame.seconds);
  pending_.pop_front();
}

void RateControl::take_rates(const Rates& rates) {
  const double size = bits_in(rates.buffer);
  balance_ = {rates_ == Rates{} ? first_fill_ * size : std::min(balance_.fill, size)};
  rates_ = rates;
  level_.reset();
  elapsed_ = 0;
}

const ControlTuning& RateControl::tuning() const {
  const Tunings& all = tunings();
  if (limits_.depth < kDeepWindow)
    return rates_.is_constant() ? all.shallow_vbv : all.shallow_average;
  return rates_.is_constant() ? all.deep_vbv : all.deep_average;
}

// An average is kept over all of a stream, so the longer that has run, the farther it looks.
double RateControl::kept_of_usual() const {
  const double seconds = tuning().memory + (rates_.is_constant() ? 0 : elapsed_);
  // A run of B-frames is no example of the mean without its P-frame.
  return std::exp(-1 / std::max(seconds / seconds_, 4.0 + 2 * limits_.bframes));
}

// The list of coming frames is shorter than the window only before a drain.
bool RateControl::sees_end(const FramePlan& plan) const {
  return !rates_.is_constant() &&
         plan.coming_types.size() + plan.limits.bframes < plan.limits.depth;
}

// A debt must be paid by the end of a stream, but a surplus need not all be spent. A stream of a
// few frames would be ruined by keeping its average, so each may take a second's bits.
double RateControl::final_level(std::vector<Step> steps, Balance balance, double level) const {
  const double lacking = 1 - elapsed_ - seconds_ * static_cast<double>(foreseen_.size());
  if (lacking > 0) steps.push_back({{}, 1, lacking});
  const double even = even_level(steps, balance, INFINITY);
  return lacking > 0 ? even : std::max(even, std::lerp(level, even, 0.4));
}

double RateControl::horizon_frames() const {
  constexpr double kShareOfElapsed = 0.25;
  const double seconds =
      rates_.is_constant()
          ? tuning().horizon * std::sqrt(1.0 * rates_.buffer / rates_.peak / kFittedBufferSeconds)
          : tuning().horizon + kShareOfElapsed * elapsed_;
  return std::clamp(seconds / seconds_, 4.0, 900.0);
}

RateControl::Pending RateControl::measure(const Frame& frame) {
  constexpr double kLongestMemory = 120;
  const auto& [plan, type, duration] = frame;
  const double seconds = seconds_of(std::max<uint64_t>(rates_.usable(duration), 1));
  seconds_ += (seconds - seconds_) / (seconds_ > 0 ? kFramesRemembered : 1);
  elapsed_ = std::min(elapsed_ + seconds, kLongestMemory);
  since_keyframe_ = type == FrameType::kIdr ? 0 : since_keyframe_ + 1;
  const std::optional<FrameLoad> load = forecast_.add(plan, duration, type);
  if (!plan || !load) {
    if (usual_.weight == 0) usual_.add(typical_, 0);
    return {type, usual_.bits, 0, seconds, 1};
  }

  limits_ = plan->limits;
  const RateCurve bits = RateCurve::bits_of(*load, size_);
  if (!foreseen_.empty()) {
    const double level = level_.value_or(kUsualLevel);
    const double neutral = neutral_bits();
    foresight_.learn(type, foreseen_.front().at(level) + neutral, bits.at(level) + neutral);
    foreseen_.erase(foreseen_.begin());
  }
  note_usual(bits, *plan, type);
  if (is_intra(type)) {
    intra_bits_ = bits;
    intra_bits_.scale(1 / (static_cast<double>(plan->intra_cost) + 1));
  }
  return {type, bits, 0, seconds,
          is_intra(type) ? 1 : std::min(cost_ratio(plan->cost, plan->intra_cost), 1.0F)};
}

void RateControl::note_usual(RateCurve bits, const FramePlan& plan, FrameType type) {
  const ControlTuning& own = tuning();
  const double level = level_.value_or(kUsualLevel);
  const double usual = usual_.bits.at(level);
  const bool starts_shot =
      cost_ratio(plan.prev_cost, plan.intra_cost) > kMostlyNew &&
      (plan.scene_cut || (is_intra(type) && 4 * plan.prev_cost > 3 * plan.intra_cost));
  // An average keeps its history, unless that is of black or slides.
  const bool starts_anew =
      usual_.weight == 0 ||
      (starts_shot && (rates_.is_constant() || 4 * usual < own.first_share * bits.at(level)));
  if (starts_anew) {
    level_.reset();
    // A slide tends to follow a slide, and action to follow action.
    const double like_last =
        own.first_share * std::pow(usual_share_ / own.first_share, own.like_last_shot);
    bits.scale(usual_.weight == 0 ? own.first_share : own.cut_share * like_last);
    usual_ = {bits, 1};
  } else if (starts_shot || !is_intra(type)) {
    // One large frame, as when a page turns, is no trend.
    const double most =
        kLargestError * std::max(usual, bits_in(rates_.bitrate) * seconds_ * (1 + limits_.bframes));
    if (rates_.is_constant()) bits.scale(std::min(most / bits.at(level), 1.0));
    usual_.add(bits, kept_of_usual());
    const double intra = intra_bits_.at(kUsualLevel) * static_cast<double>(plan.intra_cost);
    residual_ = std::lerp(cost_ratio(plan.prev_cost, plan.intra_cost), residual_, kept_of_usual());
    usual_share_ = std::min({usual_.bits.at(kUsualLevel) / (intra + 1), residual_, 0.5});
  }
}

// A new picture may take what the buffer has. But a link without delay feels a large frame, so
// there that holds only after a still picture, whose frames leave the link idle.
double RateControl::largest_bits(Balance balance, const Pending& anchor) const {
  constexpr double kStillShare = 0.02;
  constexpr double kShareWithWindow = 0.75;  // Beyond it, the guard would coarsen the last rows.
  constexpr double kShareAfterStill = 0.7;
  constexpr double kInstantShare = 0.5;
  if (anchor.renewed < kMostlyNew) return tuning().largest_frame * balance.fill;
  if (limits_.depth > 0) return kShareWithWindow * balance.fill;
  return (usual_share_ < kStillShare ? kShareAfterStill : kInstantShare) * balance.fill;
}

// A keyframe must still find the buffer as full as it needs. Nor is a picture refined beyond what
// that keyframe can hold just before it comes, which would only deepen the drop.
double RateControl::spare_bits(std::span<const Step> steps, Balance balance, double reference,
                               double seconds) const {
  const double earned = bits_in(rates_.bitrate) * seconds;
  double spare = std::max(surplus(balance, tuning().target - tuning().refinement_slack) + earned,
                          earned * std::min(settling_, 1.0));
  if (!rates_.has_vbv()) return spare;
  spare = std::min(spare, tuning().largest_frame * balance.fill - steps.front().bits.at(reference));
  const double size = bits_in(rates_.buffer);
  const double near = std::min(seconds_ * limits_.key_int_max / 2, 1.0);
  double fill = balance.fill;
  double ahead = 0;
  for (const Step& step : steps) {
    const double bits = step.bits.at(reference);
    if (step.is_intra) {
      if (step.is_due && bits > size && ahead < near) return 0;
      return std::min(spare, fill - std::min(bits + tuning().reserve * size, size));
    }
    fill += bits_in(rates_.peak) * step.seconds - bits;
    if ((ahead += step.seconds) > 2 * size / bits_in(rates_.peak) + near) break;
  }
  return spare;
}

// The model takes all frames to have one level. Where the level falls, what a frame carries over
// must be coded more finely too, and in a still picture that is all that it costs.
void RateControl::refine(Pending& anchor, const FramePlan& plan, double reference,
                         double spare_bits) const {
  RateCurve carried = intra_bits_;
  carried.scale(tuning().refinement *
                static_cast<double>(plan.intra_cost - std::min(plan.cost, plan.intra_cost)));
  const double present = carried.at(reference);
  if (present <= 0) return;
  anchor.level = std::clamp(
      level_for(carried, present + std::max(spare_bits, 0.0) / correction_.factor(anchor.type)),
      anchor.level, reference);
  anchor.bits.add(carried, std::max(1 - present / carried.at(anchor.level), 0.0));
}

RateCurve RateControl::corrected(RateCurve bits, FrameType type) const {
  bits.scale(correction_.factor(type));
  bits.add(typical_, unexplained_);
  return bits;
}

RateCurve RateControl::keyframe_like(const FramePlan& plan) const {
  RateCurve bits = intra_bits_;
  bits.scale(static_cast<double>(plan.intra_cost));
  return corrected(bits, FrameType::kIdr);
}

void RateControl::add_coming(std::vector<Step>& steps, const std::optional<FramePlan>& plan) const {
  Usual usual = usual_;
  double since_keyframe = since_keyframe_;
  double frames = 0;
  if (plan && plan->blocks) {
    const double kept = kept_of_usual();
    const double kept_of_newest = 1 - 1.0 / (2 + 2 * limits_.bframes);
    Usual newest;
    size_t run_start = steps.size();
    for (RateCurve bits : foreseen_) {
      const FrameType type = plan->coming_types[static_cast<size_t>(frames++)];
      if (!is_intra(type))
        bits.scale(std::clamp(foresight_.factor(type), 1 / kLargestError, kLargestError));
      const Step step{corrected(bits, type), 1, seconds_, is_intra(type),
                      is_intra(type) && since_keyframe + 1 == limits_.key_int_max};
      steps.insert(is_b(type) ? steps.end() : steps.begin() + run_start, step);
      if (!is_b(type)) run_start = steps.size();
      if (!is_intra(type)) usual.add(bits, kept);
      if (!is_intra(type)) newest.add(bits, kept_of_newest);
      since_keyframe = type == FrameType::kIdr ? 0 : since_keyframe + 1;
    }
    // What is harder than usual at the window's end may last, and then no guard would stop it.
    if (!rates_.has_vbv() && newest.bits.at(kUsualLevel) > usual.bits.at(kUsualLevel)) {
      usual.bits.add(newest.bits);
      usual.bits.scale(0.5);
    }
  }

  const RateCurve keyframe = plan ? keyframe_like(*plan) : RateCurve{};
  const double horizon = horizon_frames();
  while (frames < kHorizons * horizon) {
    const double before_keyframe =
        limits_.key_int_max > 0 && plan ? limits_.key_int_max - 1 - since_keyframe : INFINITY;
    const bool is_keyframe = before_keyframe < 1;
    const double count = is_keyframe ? 1 : std::min(before_keyframe, std::ceil(horizon / 4));
    Step& step =
        steps.emplace_back(Step{is_keyframe ? keyframe : corrected(usual.bits, FrameType::kP),
                                count, count * seconds_, is_keyframe, is_keyframe});
    step.bits.scale(count);
    since_keyframe = is_keyframe ? 0 : since_keyframe + count;
    frames += count;
  }
}

void RateControl::pay(Balance& balance, double bits, double seconds) const {
  balance.fill = std::min(std::max(balance.fill - bits, 0.0) + bits_in(rates_.peak) * seconds,
                          bits_in(rates_.buffer));
  balance.credit += bits_in(rates_.bitrate) * seconds - bits;
}

double RateControl::surplus(Balance balance, double target) const {
  return rates_.is_constant() ? balance.fill - target * bits_in(rates_.buffer)
                              : balance.credit - target * bits_in(rates_.bitrate);
}

// The level at which the coming frames spend what they earn and the surplus. A frame counts for
// less the farther off it is, so that nothing jumps as it comes into view.
double RateControl::even_level(std::span<const Step> steps, Balance balance, double horizon) const {
  RateCurve bits;
  double earned = 0;
  double frames = 0;
  for (const Step& step : steps) {
    const double weight = std::exp(-(frames + step.frames / 2) / horizon);
    bits.add(step.bits, weight);
    earned += weight * bits_in(rates_.bitrate) * step.seconds;
    frames += step.frames;
  }
  return level_for(bits,
                   std::clamp(earned + surplus(balance, tuning().target),
                              (rates_.is_constant() ? kLeastSpentInBuffer : kLeastSpent) * earned,
                              kMostSpent * earned));
}

// Each later step narrows the levels that neither empty the buffer nor lose bits. Where none is
// left, the level will have to change at the step that last moved the other bound, so that bound
// is the best until then. This is how a keyframe finds a full buffer.
RateControl::Bounds RateControl::bounds(std::span<const Step> steps, Balance balance) const {
  Bounds bounds{kLowestLevel, kHighestLevel};
  if (!rates_.has_vbv()) return bounds;
  const double size = bits_in(rates_.buffer);
  const double reserve = tuning().reserve * size + std::min(balance.doubt, size / 4);
  const double most_frames = std::max<double>(limits_.depth, horizon_frames());
  RateCurve bits;
  double income = 0;
  double frames = 0;
  for (const Step& step : steps) {
    if ((frames += step.frames) > most_frames + 1) break;
    bits.add(step.bits);
    // A buffer that is below the reserve is refilled from half of what comes in.
    const double available = balance.fill + income +
                             (step.frames - 1) / step.frames * bits_in(rates_.peak) * step.seconds;
    const double needed = level_for(bits, std::max(available - reserve, available / 2));
    if (needed > bounds.free) return {bounds.free, bounds.free};
    bounds.needed = std::max(bounds.needed, needed);

    income += bits_in(rates_.peak) * step.seconds;
    const double lost = balance.fill + income - size;
    const double free = lost > 0 ? level_for(bits, lost) : kHighestLevel;
    if (free < bounds.needed) {
      bounds.free = bounds.needed;
      break;
    }
    bounds.free = std::min(bounds.free, free);
  }
  if (!rates_.is_constant()) bounds.free = kHighestLevel;
  return bounds;
}

double RateControl::steady_level(double wanted, double seconds) {
  settling_ = level_ ? settling_ * std::exp(-seconds / tuning().settling_time) : tuning().settling;
  seconds *= 1 + settling_;
  const double last = level_.value_or(wanted);
  const double lag = wanted < last ? tuning().falling_lag : tuning().rising_lag;
  const double step = (wanted - last) * -std::expm1(-seconds / lag);
  // Far above the level of ordinary footage, each second shows.
  const double haste = 1 + std::max(last - usual_level(size_, rates_, seconds_) - 6, 0.0) / 4;
  return level_.emplace(last + std::max(step, -haste * tuning().fastest_fall * seconds));
}

}  // namespace cllookahead
