#include "gst/ratecontrol/forecast.hpp"

#include <algorithm>

namespace cllookahead::control {
namespace {

/// A slot's demand is blurred with its neighbours', as an encoder evens out frame types by itself.
/// The coming ones weigh more, since it also follows a new rate late.
constexpr Slot kBlur = 2;
constexpr std::array<double, 2 * kBlur + 1> kBlurWeights{0.3, 0.7, 1, 1, 1};
constexpr Slot kLongestOutlook = 40;
constexpr double kKeptOfExample = 0.7;

/// A frame of ordinary footage with a planned cost.
Demand typical_for_cost(double cost, const SeenFrame& like) {
  constexpr double kUsualCostAPixel = 0.35;
  Demand demand = Demand::typical(like.pixels, like.demand.seconds);
  for (double& bits : demand.bits) bits *= cost / (kUsualCostAPixel * like.analysed_pixels);
  return demand;
}

double likeness(double one, double other) {
  return (std::min(one, other) + 1) / (std::max(one, other) + 1);
}

Demand faded(const Demand& sum, const Demand& next) {
  Demand result = next;
  result.add(sum, kKeptOfExample);
  return result;
}

}  // namespace

void Forecast::add(const SeenFrame& frame) {
  const Slot slot = slot_at(frame.time);
  if (seen_.empty() || seen_.back().first != slot) seen_.emplace_back(slot, Demand{});
  seen_.back().second.add(frame.demand);

  if (frame.starts_shot) {
    examples_ = {};
    shot_ = {};
  }
  Example& example = examples_[index_of(frame.type)];
  example = {faded(example.demand, frame.demand),
             kKeptOfExample * example.cost + static_cast<double>(frame.cost)};
  shot_ = faded(shot_, frame.demand);
}

// Asking the model for each coming frame, again and again, would cost more than all the rest. So a
// frame is one of its type in this shot, scaled by its cost, as far as it resembles that one.
void Forecast::foresee(const SeenFrame& newest, Slot first, std::vector<Demand>& slots) const {
  const double seconds = newest.demand.seconds;
  const Demand unit = typical_for_cost(1, newest);
  double same_shot = 1;
  for (size_t i = 0; i < newest.coming_costs.size(); ++i) {
    const Slot place = slot_at(newest.time + seconds * static_cast<double>(i + 1)) - first;
    if (place >= kLongestOutlook) break;
    if (place < 0) continue;
    const FrameType type = newest.coming_types[i];
    const auto cost = static_cast<double>(newest.coming_costs[i]);
    if (is_intra(type)) same_shot *= likeness(cost, static_cast<double>(newest.intra_cost));

    const Example& example = examples_[index_of(type)];
    const double usual_cost =
        example.cost > 0 ? example.cost * seconds / example.demand.seconds : 0;
    const double trust = usual_cost > 0 ? same_shot * likeness(cost, usual_cost) : 0;
    Demand demand = unit;
    for (size_t k = 0; k < kAnchorCrfs.size(); ++k) {
      const double bits_a_cost = trust > 0 ? example.demand.bits[k] / example.cost : 0;
      demand.bits[k] = cost * std::lerp(unit.bits[k], bits_a_cost, trust);
      demand.error[k] =
          std::lerp(unit.error[k], shot_.error[k] * seconds / shot_.seconds, same_shot);
    }
    if (place >= std::ssize(slots)) slots.resize(place + 1);
    slots[place].add(demand);
  }
}

std::vector<Demand> Forecast::outlook(Slot first, const SeenFrame& newest) {
  const Slot start = first - kBlur;
  while (seen_.size() > 1 && seen_.front().first < start) seen_.pop_front();
  std::vector<Demand> slots(kBlur + 1);
  for (const auto& [slot, demand] : seen_) {
    const Slot place = std::max<Slot>(slot - start, 0);
    if (place >= kLongestOutlook) break;
    if (place >= std::ssize(slots)) slots.resize(place + 1);
    slots[place].add(demand);
  }
  foresee(newest, start, slots);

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
