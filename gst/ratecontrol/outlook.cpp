#include "gst/ratecontrol/outlook.hpp"

#include <algorithm>

namespace cllookahead::control {
namespace {

/// A slot's demand is blurred with its neighbours', as an encoder evens out frame types by itself.
/// The coming ones weigh more, since it also follows a new rate late.
constexpr Slot kBlur = 2;
constexpr std::array<double, 2 * kBlur + 1> kBlurWeights{0.3, 0.7, 1, 1, 1};
constexpr Slot kShortestOutlook = 5;
constexpr Slot kLongestOutlook = 40;
/// The share of its buffer that an encoder gives to one frame.
constexpr double kBurstShare = 0.6;
constexpr Slot kArrearsSlots = 3;

bool is_larger(const Demand& frame, const Demand& other) {
  constexpr int kKnot = 30 / RateCurve::kCrfStep;
  return frame.bits.knots[kKnot] > other.bits.knots[kKnot];
}

}  // namespace

void Outlook::Frames::add(const Frames& other) {
  sum.add(other.sum);
  if (is_larger(other.largest, largest)) largest = other.largest;
}

void Outlook::add(double time, const Demand& frame) {
  const Slot slot = slot_at(time);
  if (seen_.empty() || seen_.back().first != slot) seen_.emplace_back(slot, Frames{});
  seen_.back().second.add({frame, frame});
  newest_time_ = time;
  newest_ = frame;
}

Demand Outlook::burst_of(Demand frame) const {
  // A buffer is never shorter than a frame.
  const double stretch = std::max(kBurstShare * buffer_seconds_ / frame.seconds, 1.0);
  frame.error.scale(stretch);
  frame.pixel_seconds *= stretch;
  frame.seconds *= stretch;
  return frame;
}

std::vector<Prospect> Outlook::from(Slot first, std::span<const Demand> coming,
                                    const RateCurve& arrears) {
  const Slot start = first - kBlur;
  while (seen_.size() > 1 && seen_.front().first < start) seen_.pop_front();
  std::vector<Frames> slots(kBlur + 1);
  const auto add_to = [&](Slot slot, const Frames& frames) {
    const Slot place = slot - start;
    if (place < 0 || place >= kLongestOutlook) return;
    if (place >= std::ssize(slots)) slots.resize(place + 1);
    slots[place].add(frames);
  };
  for (const auto& [slot, frames] : seen_) add_to(std::max(slot, start), frames);
  for (int ahead = 1; const Demand& frame : coming) {
    add_to(slot_at(newest_time_ + frame.seconds * ahead++), {frame, frame});
  }

  const Slot fill = std::max(slot_at(std::max(fill_seconds_, 1.5 * newest_.seconds)), kBlur);
  // Where the window is too short to fill the buffer in, any frame may begin a detailed shot.
  Demand unseen;
  if (std::ssize(slots) - kBlur < std::min(fill, slot_at(buffer_seconds_))) {
    constexpr double kKeyframeOverUsual = 15;
    unseen = Demand::typical(newest_.pixel_seconds / newest_.seconds, 1.0 / 25);
    unseen.bits.scale(kKeyframeOverUsual);
  }

  std::vector<Prospect> prospects;
  prospects.reserve(slots.size() + kShortestOutlook);
  for (Slot place = kBlur; place < std::ssize(slots); ++place) {
    Frames near{.largest = unseen};
    for (Slot other = place - kBlur; other < std::min(place + fill + 1, std::ssize(slots));
         ++other) {
      if (other <= place + kBlur)
        near.sum.add(slots[other].sum, kBlurWeights[other - place + kBlur]);
      if (other >= place) near.add({.largest = slots[other].largest});
    }
    // At a low frame rate, a frame lasts over slots that have none.
    if (near.sum.seconds <= 0) near.sum = prospects.empty() ? newest_ : prospects.back().demand;
    prospects.push_back({near.sum, near.largest.seconds > 0 ? burst_of(near.largest) : near.sum});
  }
  while (std::ssize(prospects) < kShortestOutlook) prospects.push_back(prospects.back());

  const double paying = std::max(kArrearsSlots * kSlotSeconds, newest_.seconds);
  for (Prospect& near : std::span(prospects).first(kArrearsSlots)) {
    near.demand.bits.add(arrears, near.demand.seconds / paying);
  }
  return prospects;
}

}  // namespace cllookahead::control
