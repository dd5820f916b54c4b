#include "gst/ratecontrol/steering.hpp"

#include <algorithm>
#include <utility>

namespace cllookahead::control {
namespace {

/// More than any encoder holds. It bounds the count for one that drops frames without a trace.
constexpr size_t kMostPending = 600;
/// The highest first rate, over the fair one.
constexpr double kFirstPeak = 1.25;
/// Every encoder can spend the bits that the model predicts for this quality.
constexpr double kFineCrf = 15;
/// Every encoder can go down to about this one.
constexpr double kCoarseCrf = 35;

}  // namespace

Steering::Steering(const EncoderTraits& traits)
    : traits_(traits), outlook_(traits.buffer_seconds, traits.fill_seconds) {}

size_t Steering::next_to_begin() const {
  return traits_.is_stepwise ? pending_.size() - 1
                             : std::min(traits_.frames_begun, pending_.size() - 1);
}

std::optional<Steering::Decision> Steering::frame_in(const SeenFrame& frame, const Goal& goal) {
  if (pending_.size() == kMostPending) retire_oldest(goal);
  const bool is_keyframe =
      keyframes_.advance(frame.type == FrameType::kIdr || frame.follows_opening);
  // A setting that was meant for sparse frames would be far too high for dense ones.
  if (frame.follows_opening || frame.spacing < aimed_spacing_ / 1.5) last_decision_.reset();
  Demand demand = frame.demand;
  if (is_keyframe && frame.as_keyframe.knots[0] > 0) demand.bits = frame.as_keyframe;
  spacing_ = frame.spacing;
  outlook_.add(frame.time, demand);
  pending_.push_back({frame.time, demand, frame.as_keyframe});
  pending_[next_to_begin()].aim = aim_;
  return decision_if_due(frame, goal, is_keyframe);
}

std::optional<Steering::Decision> Steering::while_draining(const Goal& goal) {
  if (traits_.is_stepwise || pending_.size() <= traits_.frames_begun) return std::nullopt;
  return decision_if_due({.time = pending_.back().time, .demand = pending_.back().demand}, goal,
                         false);
}

/// The plan's coming frames, with the keyframes that the encoder adds of its own.
std::vector<Demand> Steering::foresee(const SeenFrame& newest) const {
  if (!newest.coming) return {};
  std::vector<Demand> coming = newest.coming();
  KeyframeInterval keyframes = keyframes_;
  const RateCurve* picture = &newest.as_keyframe;
  for (size_t i = 0; i < coming.size(); ++i) {
    const FrameType type = newest.coming_types[i];
    if (is_intra(type)) picture = &coming[i].bits;
    if (keyframes.advance(type == FrameType::kIdr) && picture->knots[0] > 0) {
      coming[i].bits = *picture;
    }
  }
  return coming;
}

std::optional<Steering::Decision> Steering::decision_if_due(const SeenFrame& newest,
                                                            const Goal& goal, bool is_keyframe) {
  const Slot coding = slot_at(pending_[next_to_begin()].time);
  const Slot input = slot_at(newest.time);
  const bool steps = traits_.is_stepwise && is_keyframe;
  // While the encoder fills, only the input moves. Later both do, and one decision a slot is
  // enough.
  if (!steps && last_decision_ && coding <= last_decision_->first &&
      input <= last_decision_->second + (last_coded_.seconds > 0 ? 1 : 0)) {
    return std::nullopt;
  }
  last_decision_ = {coding, input};

  // A stepwise encoder's next rate comes with a keyframe, which owes nothing.
  const RateCurve arrears = traits_.is_stepwise ? RateCurve{} : arrears_.bits();
  Decision decision{.report = {.terms = {goal.limits, goal.weight, traits_.is_stepwise},
                               .input = input,
                               .coding = coding,
                               .outlook = outlook_.from(coding, foresee(newest), arrears)},
                    .can_change = steps || !traits_.is_stepwise,
                    .hold = newest.demand.seconds};
  if (traits_.is_stepwise) plan_step(decision, newest);
  return decision;
}

// One rate serves a whole GOP, so the outlook becomes its mean.
void Steering::plan_step(Decision& decision, const SeenFrame& newest) const {
  const auto idr = std::ranges::find(newest.coming_types, FrameType::kIdr);
  int64_t frames = keyframes_.key_int_max - keyframes_.gop_length + 1;
  if (idr != newest.coming_types.end()) {
    frames = std::min<int64_t>(frames, idr - newest.coming_types.begin() + 1);
  }
  decision.hold = frames * newest.demand.seconds;

  ChannelReport& report = decision.report;
  const Slot next_keyframe = slot_at(newest.time + decision.hold);
  report.held_rate = aim_.target;
  report.held_until =
      decision.can_change ? report.coding : std::max(next_keyframe, report.coding + 1);
  // No later rate can repair a keyframe that was predicted too small.
  constexpr double kKeyframeMargin = 2;
  Prospect mean{.burst = report.outlook.front().burst};
  mean.burst.bits.scale(kKeyframeMargin);
  const Slot count = std::clamp<Slot>(next_keyframe - report.coding, 1, std::ssize(report.outlook));
  for (Slot i = 0; i < count; ++i) mean.demand.add(report.outlook[i].demand);
  // The keyframe's share is less in a GOP that goes on beyond the outlook.
  const double unseen = static_cast<double>(next_keyframe - report.coding - count);
  if (unseen > 0) mean.demand.add(report.outlook.back().demand, unseen);
  std::fill_n(report.outlook.begin(), count, mean);
}

double Steering::target_for(const Decision& decision, const Goal& goal, double remaining) {
  const Prospect& near = decision.report.outlook.front();
  if (goal.crf) {
    const double rate = near.demand.rate_at(*goal.crf);
    return goal.by_quality ? rate : std::max(rate, near.burst.rate_at(*goal.crf));
  }
  double committed = 0;
  const size_t next = next_to_begin();
  for (size_t i = 0; i < next; ++i) {
    if (pending_[i].aim.target > 0)
      committed += (pending_[i].aim.target - goal.average) * pending_[i].demand.seconds;
  }
  return average_.decide({.average = goal.average,
                          .limits = goal.limits,
                          .outlook = decision.report.outlook,
                          .committed = committed,
                          .hold = decision.hold,
                          .frame_seconds = pending_.back().demand.seconds,
                          .remaining = remaining + pending_.back().time - pending_[next].time});
}

Order Steering::aim_at(double target, const Demand& next, const Goal& goal) {
  const auto [least, most] = goal.limits;
  const double stretch = traits_.ignores_gaps ? spacing_ : 1;
  aimed_spacing_ = spacing_;
  aim_ = {.target = std::clamp(target, least, most)};
  Order order;
  if (goal.by_quality && goal.crf) {
    aim_.request = {
        .asked = most < kEndless ? most : 0, .fair = most, .coarse = next.rate_at(kCoarseCrf)};
    order = {true, most * stretch, *goal.crf, stretch};
    // No encoder has a least rate beside a quality, so the quality rises. CRF 0 would be lossless.
    if (least > 0) {
      const double needed = least / model_yield_.factor(least / 4);
      order.crf = std::min(order.crf, std::max(next.crf_for_rate(needed), 1.0));
    }
    aim_.predicted = next.rate_at(order.crf);
  } else {
    const double fair = goal.crf ? aim_.target : std::max(goal.average, goal.equal_share);
    double asked = aim_.target / yield_.factor(aim_.target);
    // A picture with no use for bits takes none at any rate, so the buffer may as well stay large.
    if (next.rate_at(0) < aim_.target) asked = std::max(asked, fair);
    // An encoder opens with a full buffer, which it spends on top of the rate.
    if (last_coded_.seconds == 0) {
      asked = std::max(std::min(asked, kFirstPeak * fair), traits_.least_first_rate);
    }
    asked = std::clamp(asked, least, most);
    aim_.request = {asked, std::min(asked, next.rate_at(kFineCrf)), fair, next.rate_at(kCoarseCrf)};
    order = {false, asked * stretch, next.crf_for_rate(asked), stretch};
  }
  if (!pending_.empty()) pending_[next_to_begin()].aim = aim_;
  return order;
}

void Steering::retire_oldest(const Goal& goal) {
  const PendingFrame frame = pending_.front();
  pending_.pop_front();
  const double seconds = frame.demand.seconds;
  const double bits = std::exchange(frame_bits_, 0);
  const Aim aim = frame.aim.target > 0 ? frame.aim : aim_;
  yield_.count_frame(aim.request, bits, seconds);
  model_yield_.count_frame({aim.predicted, aim.predicted, aim.predicted}, bits, seconds);
  arrears_.charge(frame.demand, frame.as_keyframe);
  // An encoder that leaves its bits unspent has little left to repair.
  constexpr double kPaidUnspent = 0.3;
  arrears_.pay(std::max(bits, kPaidUnspent * aim.target * seconds));
  if (goal.average > 0) average_.book(bits, seconds, goal.average);

  if (tally.demand.seconds == 0) tally.time = frame.time;
  tally.bits += bits;
  tally.target_bits += aim.target * seconds;
  tally.demand.add(frame.demand);
  last_coded_ = {frame.time, seconds};
}

// Frames come out in coding order, and the link sends them so. The nth to come out therefore counts
// at the time of the nth that went in.
Steering::Coded Steering::frame_out(double bits, bool is_whole, std::optional<double> decoding_time,
                                    const Goal& goal) {
  while (decoding_time && pending_.size() > 1 && pending_[1].time <= *decoding_time &&
         pending_[0].time < pending_[1].time) {
    retire_oldest(goal);
  }
  frame_bits_ += bits;
  if (pending_.empty()) return last_coded_;
  if (!is_whole) return {pending_.front().time, 0};
  retire_oldest(goal);
  return last_coded_;
}

}  // namespace cllookahead::control
