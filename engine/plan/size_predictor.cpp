#include "engine/plan/size_predictor.hpp"

#include <algorithm>
#include <cmath>

#include "engine/plan/frame_costs.hpp"

namespace cllookahead {

namespace {

/// The factor by which one frame can count as larger than predicted.
constexpr double kLargestError = 3;

/// What the mean of the usual frames keeps of itself with each frame.
double kept_of_usual(const Budget& budget) {
  const double seconds = budget.tuning().memory + (budget.rates.is_constant() ? 0 : budget.elapsed);
  // A run of B-frames is no example of the mean without its P-frame.
  return std::exp(-1 / std::max(seconds / budget.frame_seconds, 4.0 + 2 * budget.limits.bframes));
}

}  // namespace

void SizePredictor::Usual::add(const RateCurve& frame, double kept) {
  weight = kept * weight + 1;
  bits.scale(1 - 1 / weight);
  bits.add(frame, 1 / weight);
}

SizePredictor::SizePredictor(const Encoding& encoding, Size size)
    : size_(size),
      typical_(Demand::typical(1.0 * size.width * size.height, seconds_of(kNeutralDuration)).bits),
      forecast_(encoding) {}

void SizePredictor::resume(const SizePredictor& earlier) {
  if (earlier.size_ != size_) return;
  forecast_ = earlier.forecast_;
  usual_ = earlier.usual_;
}

SizePredictor::Frame SizePredictor::measure(const std::optional<FramePlan>& plan, FrameType type,
                                            uint64_t duration, const Budget& budget, double level) {
  since_keyframe_ = type == FrameType::kIdr ? 0 : since_keyframe_ + 1;
  const auto measured = forecast_.add(plan, size_, duration, type);
  if (!plan || !measured) {
    if (usual_.weight == 0) usual_.add(typical_, 0);
    return {type, usual_.bits, 1};
  }
  const bool starts_anew = note_usual(measured->bits, *plan, type, budget, level);
  if (!is_intra(type)) {
    return {type, measured->bits, std::min(cost_ratio(plan->cost, plan->intra_cost), 1.0F),
            starts_anew};
  }
  intra_bits_ = measured->bits;
  intra_bits_.scale(1 / (static_cast<double>(plan->intra_cost) + 1));
  return {type, measured->bits, 1, starts_anew};
}

bool SizePredictor::note_usual(RateCurve bits, const FramePlan& plan, FrameType type,
                               const Budget& budget, double level) {
  const ControlTuning& tuning = budget.tuning();
  const bool is_constant = budget.rates.is_constant();
  const double usual = usual_.bits.at(level);
  const double residual = cost_ratio(plan.prev_cost, plan.intra_cost);
  const bool starts_shot =
      plan.scene_cut
          ? residual > kMostlyNew
          : is_intra(type) && FrameCosts{plan.intra_cost, plan.prev_cost}.is_poorly_predicted();
  // An average keeps its history, unless that is of black or slides.
  if (usual_.weight == 0 ||
      (starts_shot && (is_constant || 4 * usual < tuning.first_share * bits.at(level)))) {
    // A slide tends to follow a slide, and action to follow action.
    const double like_last = std::pow(usual_share_ / tuning.first_share, tuning.like_last_shot);
    bits.scale(tuning.first_share * (usual_.weight == 0 ? 1 : tuning.cut_share * like_last));
    usual_ = {bits, tuning.first_weight};
    return true;
  }
  if (is_intra(type) && !starts_shot) return false;

  // One large frame, as when a page turns, is no trend.
  const double run = budget.earned(budget.frame_seconds * (1 + budget.limits.bframes));
  bits.scale(std::min(kLargestError * std::max(usual, run) / bits.at(level), 1.0));
  const double kept = kept_of_usual(budget);
  usual_.add(bits, kept);
  residual_ = std::lerp(residual, residual_, kept);
  const double intra = intra_bits(static_cast<double>(plan.intra_cost)).at(kUsualLevel);
  usual_share_ = std::min({usual_.bits.at(kUsualLevel) / (intra + 1), residual_, 0.5});
  return false;
}

void SizePredictor::learn(const Frame& frame, double level, double slice_bits,
                          const Budget& budget) {
  constexpr double kFramesRemembered = 8;
  // The model may be wrong by any factor about a frame that is nearly empty, which says nothing of
  // the others. So these bits are added to both sides of the comparison.
  const double neutral = budget.tuning().neutral_bits * budget.earned(budget.frame_seconds);
  const double predicted = frame.bits.at(level) + neutral;
  // With no guard it is safer to expect of the frames to come the intra frames' error, and more:
  // a small residual is harder to predict than a whole picture.
  const double intra = factor(FrameType::kIdr);
  const double prior = budget.rates.has_vbv() ? 1 : std::clamp(intra * intra, 1.0, kLargestError);
  const bool is_empty = predicted < 1.5 * neutral && slice_bits < neutral / 2;
  const double found = slice_bits + neutral * (is_empty ? prior : factor(frame.type));
  const double explained = std::min(found, kLargestError * predicted);
  correction_.learn(frame.type, predicted, explained);
  // With no guard, even what the neutral bits would hide must not go unnoticed.
  const double beyond = budget.rates.has_vbv()
                            ? found - explained
                            : std::max(slice_bits - kLargestError * frame.bits.at(level), 0.0);
  unexplained_ += (beyond / typical_.at(level) - unexplained_) / kFramesRemembered;
}

RateCurve SizePredictor::corrected(RateCurve bits, FrameType type) const {
  bits.scale(factor(type));
  bits.add(typical_, unexplained_);
  return bits;
}

RateCurve SizePredictor::intra_bits(double intra_cost) const {
  RateCurve bits = intra_bits_;
  bits.scale(intra_cost);
  return bits;
}

bool SizePredictor::is_still() const {
  constexpr double kStillShare = 0.02;
  return usual_share_ < kStillShare;
}

void SizePredictor::add_coming(std::vector<Step>& steps, const std::optional<FramePlan>& plan,
                               const Budget& budget, double least_frames) const {
  const double seconds = budget.frame_seconds;
  const double interval = plan && budget.limits.key_int_max > 0 ? budget.limits.key_int_max : 1e9;
  Usual usual = usual_;
  double since_keyframe = since_keyframe_;
  double frames = 0;
  if (plan && plan->blocks) {
    const double kept = kept_of_usual(budget);
    const double kept_of_newest = 1 - 1.0 / (2 + 2 * budget.limits.bframes);
    Usual newest;
    size_t run_start = steps.size();
    for (const RateCurve& bits : forecast_.bits(*plan, seconds)) {
      const FrameType type = plan->coming_types[static_cast<size_t>(frames++)];
      const Step step{corrected(bits, type), 1, seconds, is_intra(type),
                      is_intra(type) && since_keyframe + 1 == interval};
      steps.insert(is_b(type) ? steps.end() : steps.begin() + run_start, step);
      if (!is_b(type)) run_start = steps.size();
      if (!is_intra(type)) {
        usual.add(bits, kept);
        newest.add(bits, kept_of_newest);
      }
      since_keyframe = type == FrameType::kIdr ? 0 : since_keyframe + 1;
    }
    // What is harder than usual at the window's end may last, and then no guard would stop it.
    if (!budget.rates.has_vbv() && newest.bits.at(kUsualLevel) > usual.bits.at(kUsualLevel)) {
      usual.bits.add(newest.bits);
      usual.bits.scale(0.5);
    }
  }

  const RateCurve keyframe =
      corrected(intra_bits(plan ? static_cast<double>(plan->intra_cost) : 0), FrameType::kIdr);
  const RateCurve other = corrected(usual.bits, FrameType::kP);
  const double longest_step = std::ceil(budget.horizon() / 4);
  while (frames < least_frames) {
    const double before_keyframe = interval - 1 - since_keyframe;
    const bool is_keyframe = before_keyframe < 1;
    const double count = is_keyframe ? 1 : std::min(before_keyframe, longest_step);
    steps.push_back(
        {is_keyframe ? keyframe : other, count, count * seconds, is_keyframe, is_keyframe});
    steps.back().bits.scale(count);
    since_keyframe = is_keyframe ? 0 : since_keyframe + count;
    frames += count;
  }
}

}  // namespace cllookahead
