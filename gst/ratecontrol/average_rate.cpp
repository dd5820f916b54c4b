#include "gst/ratecontrol/average_rate.hpp"

#include <algorithm>
#include <utility>
#include <vector>

namespace cllookahead::control {
namespace {

/// Debt and credit are in seconds of the average rate.
constexpr double kLargestDebt = 1.4;
/// The debt may differ from that of a minute before by this much. The promise is 3%, or 1.8 s, and
/// the rest of that is left for the encoder's own buffer and error.
constexpr double kMinuteLeeway = 0.7;
/// Bits that the encoder had no use for are given up beyond this.
constexpr double kLargestCredit = 2.5;
constexpr size_t kSlotsPerMinute = 60 / kSlotSeconds;
/// How far back the usual demand is taken from, and how soon debt is repaid when nothing presses.
constexpr double kMemorySeconds = 20;
constexpr double kRepaySeconds = 10;
/// The last scene in sight is taken to last until this far from now.
constexpr double kHorizonSeconds = 6;
/// Debt beyond its bounds takes at least this many seconds to repay.
constexpr double kShortestRepay = 1.6;
/// An encoder takes this many slots to follow a new rate.
constexpr Slot kNearestSlots = 3;
/// Towards a known end, the bounds narrow by this much a second. Only saving harms the picture.
constexpr double kSavingPace = 0.3;
constexpr double kSpendingPace = 0.7;
/// The lowest rate that is chosen, over the average.
constexpr double kLeastShare = 0.1;

/// The weight of the rate in LevelCurve::of() that gives the least total error.
constexpr double kAverageRateWeight = 3;

}  // namespace

RateLimits AverageRate::debt_bounds(double ahead, const Situation& now) const {
  // An encoder's error grows with the length of its frames, and with the time that it keeps a rate.
  const double largest = kLargestDebt * std::exp(-3 * std::max(now.frame_seconds - 0.05, 0.0)) /
                         (1 + 0.4 * std::max(now.hold - kNearestSlots * kSlotSeconds, 0.0));
  const double remaining = now.remaining;
  // Towards a known end it narrows to 1% of the whole.
  const auto width = [&](double pace) {
    const double left = std::max(remaining - ahead, 0.0);
    return std::min(largest, 0.01 * (elapsed_ + remaining) + pace * left);
  };
  // The average must hold over every minute, so the debt also stays near that of a minute before.
  const auto place = std::ssize(past_debts_) - static_cast<Slot>(kSlotsPerMinute) + slot_at(ahead);
  RateLimits bounds{-width(kSpendingPace), width(kSavingPace)};
  if (place >= 0 && place < std::ssize(past_debts_)) {
    const double leeway = std::min(kMinuteLeeway, largest);
    const double centre = std::clamp(past_debts_[place], -largest - leeway, largest + leeway);
    bounds = {std::max(bounds.least, centre - leeway), std::min(bounds.most, centre + leeway)};
  }
  return bounds;
}

double AverageRate::decide(const Situation& now) {
  const RateLimits limits{std::max(now.limits.least, kLeastShare * now.average),
                          std::min(now.limits.most, kPeak * now.average)};
  const double debt = debt_ + now.committed / now.average;

  // Entry n is the sum over the next n + 1 slots.
  const double horizon = std::min(std::max(kHorizonSeconds, now.hold), now.remaining);
  std::vector<LevelCurve> sums(std::clamp<Slot>(slot_at(horizon), 1, kSlotsPerMinute));
  LevelCurve curve;
  for (size_t i = 0; i < sums.size(); ++i) {
    if (i < now.outlook.size()) {
      curve = LevelCurve::of(now.outlook[i], now.average, kAverageRateWeight);
      const double least = now.outlook[i].least_rate(now.average);
      curve.span({std::clamp(least, limits.least, limits.most), limits.most});
    }
    sums[i] = curve;
    if (i > 0) sums[i].add(sums[i - 1]);
  }

  LevelCurve usual = usual_;
  usual.add(sums.back());
  const double slots = usual_slots_ + static_cast<double>(sums.size());
  double level = usual.level_for(slots * now.average * (1 - debt / kRepaySeconds));

  // The nearest level that keeps the debt within bounds all the way. Where the bounds conflict,
  // the nearer slots win.
  const Slot nearest = std::min(std::max(kNearestSlots, slot_at(now.hold)), std::ssize(sums));
  for (Slot count = std::ssize(sums); count >= nearest; --count) {
    const double ahead = static_cast<double>(count) * kSlotSeconds;
    const RateLimits bounds = debt_bounds(ahead, now);
    const double excess = debt - std::clamp(debt, bounds.least, bounds.most);
    const double tolerated = excess * std::max(1 - ahead / kShortestRepay, 0.0);
    const auto level_ending_at = [&](double bound) {
      const double share = 1 + (bound + tolerated - debt) / ahead;
      return sums[count - 1].level_for(static_cast<double>(count) * now.average * share);
    };
    level = std::min(std::max(level, level_ending_at(bounds.least)), level_ending_at(bounds.most));
  }

  const double passed = std::max(elapsed_ - std::exchange(last_decision_, elapsed_), kSlotSeconds);
  const double kept = std::exp(-passed / kMemorySeconds);
  usual_.add(usual_, kept - 1);
  usual_.add(sums[0], passed / kSlotSeconds);
  usual_slots_ = kept * usual_slots_ + passed / kSlotSeconds;
  return sums[0].rate_at(level);
}

void AverageRate::book(double bits, double seconds, double average) {
  debt_ = std::max(debt_ + bits / average - seconds, -kLargestCredit);
  const Slot begun = slot_at(elapsed_ + seconds) - slot_at(elapsed_);
  elapsed_ += seconds;
  past_debts_.insert(past_debts_.end(), std::min<size_t>(begun, kSlotsPerMinute), debt_);
  while (past_debts_.size() > kSlotsPerMinute) past_debts_.pop_front();
}

}  // namespace cllookahead::control
