#include "gst/ratecontrol/outlook.hpp"

#include <algorithm>

namespace cllookahead::control {
namespace {

/// A slot's demand is blurred with its neighbours', as an encoder evens out frame types by itself.
/// The coming ones weigh more, since it also follows a new rate late.
constexpr Slot kBlur = 2;
constexpr std::array<double, 2 * kBlur + 1> kBlurWeights{0.3, 0.7, 1, 1, 1};
constexpr Slot kLongestOutlook = 40;

}  // namespace

void Outlook::add(const SeenFrame& frame) {
  const Slot slot = slot_at(frame.time);
  if (seen_.empty() || seen_.back().first != slot) seen_.emplace_back(slot, Demand{});
  seen_.back().second.add(frame.demand);
}

std::vector<Demand> Outlook::from(Slot first, const SeenFrame& newest) {
  const Slot start = first - kBlur;
  while (seen_.size() > 1 && seen_.front().first < start) seen_.pop_front();
  std::vector<Demand> slots(kBlur + 1);
  const auto add_to = [&](Slot slot, const Demand& demand) {
    const Slot place = slot - start;
    if (place < 0 || place >= kLongestOutlook) return;
    if (place >= std::ssize(slots)) slots.resize(place + 1);
    slots[place].add(demand);
  };
  for (const auto& [slot, demand] : seen_) add_to(std::max(slot, start), demand);
  const std::vector<Demand> coming = newest.coming ? newest.coming() : std::vector<Demand>();
  for (int ahead = 1; const Demand& demand : coming) {
    add_to(slot_at(newest.time + demand.seconds * ahead++), demand);
  }

  std::vector<Demand> blurred;
  blurred.reserve(slots.size());
  for (Slot place = kBlur; place < std::ssize(slots); ++place) {
    Demand sum;
    for (Slot other = place - kBlur; other < std::min(place + kBlur + 1, std::ssize(slots));
         ++other) {
      sum.add(slots[other], kBlurWeights[other - place + kBlur]);
    }
    // At a low frame rate, a frame lasts over slots that have none.
    if (sum.seconds <= 0) sum = blurred.empty() ? newest.demand : blurred.back();
    blurred.push_back(sum);
  }
  return blurred;
}

}  // namespace cllookahead::control
