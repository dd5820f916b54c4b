#include "gst/ratecontrol/steering.hpp"

#include <algorithm>

namespace cllookahead::control {
namespace {

/// More than any encoder holds. It bounds the count for one that drops frames without a trace.
constexpr size_t kMostPending = 600;
/// The yield is the encoder's coded bits over those that it was set to, in about this much time.
constexpr double kYieldSeconds = 8;
/// An encoder that falls short because the picture is easy will not once it is hard, so a shortfall
/// is made up for only in part.
constexpr double kLeastYield = 0.85;
constexpr double kMostYield = 4;

}  // namespace

size_t Steering::next_to_begin() const {
  return traits_.is_stepwise ? pending_.size() - 1
                             : std::min(traits_.frames_begun, pending_.size() - 1);
}

std::optional<Steering::Decision> Steering::frame_in(const SeenFrame& frame, const Goal& goal) {
  if (pending_.size() == kMostPending) retire_oldest(goal);
  outlook_.add(frame);
  pending_.push_back({frame.time, frame.demand});
  pending_[next_to_begin()].aim = aim_;
  return decision_if_due(frame, goal, keyframes_.advance(frame.type == FrameType::kIdr));
}

std::optional<Steering::Decision> Steering::while_draining(const Goal& goal) {
  if (traits_.is_stepwise || pending_.size() <= traits_.frames_begun) return std::nullopt;
  return decision_if_due({.time = pending_.back().time, .demand = pending_.back().demand}, goal,
                         false);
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

  Decision decision{.report = {.terms = {goal.limits, goal.weight, traits_.is_stepwise},
                               .input = input,
                               .coding = coding,
                               .outlook = outlook_.from(coding, newest)},
                    .can_change = steps || !traits_.is_stepwise};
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
  Demand mean;
  const Slot count = std::clamp<Slot>(next_keyframe - report.coding, 1, std::ssize(report.outlook));
  for (Slot i = 0; i < count; ++i) mean.add(report.outlook[i]);
  // The keyframe's share is less in a GOP that goes on beyond the outlook.
  const double unseen = static_cast<double>(next_keyframe - report.coding - count);
  if (unseen > 0) mean.add(report.outlook.back(), unseen);
  std::fill_n(report.outlook.begin(), count, mean);
}

double Steering::target_for(const Decision& decision, const Goal& goal, double remaining) {
  if (goal.crf) return decision.report.outlook.front().rate_at(*goal.crf);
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
                          .remaining = remaining + pending_.back().time - pending_[next].time});
}

double Steering::aim_at(double target, const Goal& goal) {
  aim_.target = std::clamp(target, goal.limits.least, goal.limits.most);
  // The yield starts out as if the encoder had met its rate for this long.
  constexpr double kTrustedSeconds = 1;
  const double trust = std::max(aim_.target * kTrustedSeconds, 1.0);
  const double yield =
      std::clamp((coded_bits_ + trust) / (asked_bits_ + trust), kLeastYield, kMostYield);
  aim_.setting = std::clamp(aim_.target / yield, goal.limits.least, goal.limits.most);
  if (!pending_.empty()) pending_[next_to_begin()].aim = aim_;
  return aim_.setting;
}

void Steering::retire_oldest(const Goal& goal) {
  const PendingFrame frame = pending_.front();
  pending_.pop_front();
  const double seconds = frame.demand.seconds;
  const Aim aim = frame.aim.setting > 0 ? frame.aim : aim_;
  const double kept = std::exp(-seconds / kYieldSeconds);
  asked_bits_ = kept * asked_bits_ + aim.setting * seconds;
  coded_bits_ *= kept;
  if (goal.average > 0) average_.book(0, seconds, goal.average);

  if (tally.demand.seconds == 0) tally.time = frame.time;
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
  if (goal.average > 0) average_.book(bits, 0, goal.average);
  coded_bits_ += bits;
  tally.bits += bits;
  if (pending_.empty()) return last_coded_;
  if (!is_whole) return {pending_.front().time, 0};
  retire_oldest(goal);
  return last_coded_;
}

}  // namespace cllookahead::control
