#include "gst/ratecontrol/rate_split.hpp"

#include <algorithm>

namespace cllookahead::control {
namespace {

/// The lowest rate, as a share of an equal split. With less, an encoder on a blank picture has no
/// buffer to begin a scene with.
constexpr double kFloorShare = 0.12;

/// A picture that costs half as much gets 1 dB more. Starving it would save almost nothing, and the
/// model errs most on such pictures.
constexpr double kPoolRateWeight = 1;

LevelCurve curve_by_quality(const Claim& claim, double floor, double ceiling) {
  LevelCurve curve =
      LevelCurve::of(claim.demand, kPoolRateWeight, 10 * std::log10(claim.terms.weight));
  const auto [least, most] = claim.terms.limits;
  curve.span({std::clamp(floor, least, most), std::clamp(std::max(floor, ceiling), least, most)});
  return curve;
}

}  // namespace

std::vector<double> split_rate(std::span<const Claim> claims, const Budget& budget) {
  double spare = budget.link;
  for (const Claim& claim : claims) spare -= claim.terms.limits.least;
  const double floor = kFloorShare * spare / static_cast<double>(claims.size());

  std::vector<LevelCurve> curves;
  curves.reserve(claims.size());
  LevelCurve all;
  LevelCurve flexible;
  LevelCurve stepping;
  double held = 0;
  for (const Claim& claim : claims) {
    const LevelCurve& curve =
        curves.emplace_back(curve_by_quality(claim, floor, std::max(budget.link, budget.now)));
    all.add(curve);
    if (claim.held_rate) {
      held += *claim.held_rate;
    } else {
      (claim.terms.is_stepwise ? stepping : flexible).add(curve);
    }
  }

  // A stepwise channel never takes more than is fair, as it could not give it back. It takes less
  // while others hold too much, beyond what the flexible ones can make up for.
  const double fair = all.level_for(budget.lasting);
  const double kept_by_flexible = std::max(flexible.rate_at(fair) / 2, flexible.rate_at(0));
  const double room =
      std::max(budget.lasting - held - kept_by_flexible, stepping.rate_at(fair) / 2);
  const double stepping_level = std::min(fair, stepping.level_for(room));
  const double level = flexible.level_for(budget.now - held - stepping.rate_at(stepping_level));

  std::vector<double> rates;
  for (size_t i = 0; i < claims.size(); ++i) {
    rates.push_back(claims[i].held_rate.value_or(
        curves[i].rate_at(claims[i].terms.is_stepwise ? stepping_level : level)));
  }
  return rates;
}

}  // namespace cllookahead::control
