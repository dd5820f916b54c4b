#include "gst/ratecontrol/rate_split.hpp"

#include <algorithm>

namespace cllookahead::control {
namespace {

/// The lowest rate, as a share of an equal split.
constexpr double kFloorShare = 0.1;

/// A picture that costs half as much gets this many dB more. Starving it would save almost nothing,
/// and the model errs most on such pictures.
constexpr double kPoolRateWeight = 0.4;

double bonus_of(const Claim& claim) { return 10 * std::log10(claim.terms.weight); }

double psnr_with(const Claim& claim, double rate) {
  const Demand& demand = claim.prospect.demand;
  return demand.psnr_at(demand.crf_for_rate(rate));
}

/// Equal quality would give nearly all of the link to a picture such as snow, for which more bits
/// do little, or which is far beyond help.
double most_to_take(const Claim& claim, double share, double link) {
  constexpr double kUselessGain = 1;  // In dB for each doubling of the rate.
  constexpr double kUsefulGain = 2;
  constexpr double kRuinedPsnr = 19;
  constexpr double kWatchablePsnr = 24;
  if (share >= link) return link;
  const double psnr = psnr_with(claim, share);
  const double gain = (psnr_with(claim, link) - psnr) / std::log2(link / share);
  const double worth = std::min((gain - kUselessGain) / (kUsefulGain - kUselessGain),
                                (psnr - kRuinedPsnr) / (kWatchablePsnr - kRuinedPsnr));
  return share * std::pow(link / share, std::clamp(worth, 0.0, 1.0));
}

/// Predictions err, so a channel gives only as long as it stays well above the `worst` one's PSNR
/// in a fixed split. Channels that are much alike thus keep their shares.
double least_to_keep(const Claim& claim, double share, double worst) {
  constexpr double kMargin = 2.5;  // In dB.
  // The margin doubles at this size, as a picture of few blocks is predicted badly.
  constexpr double kFewPixels = 6'000;
  const Demand& demand = claim.prospect.demand;
  const double margin =
      kMargin * (1 + std::pow(kFewPixels * demand.seconds / demand.pixel_seconds, 2));
  return std::min(demand.rate_at(demand.crf_for_psnr(worst + bonus_of(claim) + margin)), share);
}

/// Only the first and last levels pass those two bounds: while the link is in debt, and when no
/// other channel has a use for the bits.
LevelCurve curve_of(const Claim& claim, double share, double worst, RateLimits range) {
  LevelCurve curve = LevelCurve::of(claim.prospect, share, kPoolRateWeight, bonus_of(claim));
  const double kept = least_to_keep(claim, share, worst);
  const double taken = std::max(most_to_take(claim, share, range.most), kept);
  for (double& rate : curve.rates) rate = std::clamp(rate, kept, taken);
  const auto [least, most] = claim.terms.limits;
  curve.span({std::clamp(range.least, least, most), std::clamp(range.most, least, most)});
  return curve;
}

}  // namespace

std::vector<double> split_rate(std::span<const Claim> claims, const Budget& budget) {
  double spare = budget.link;
  double weights = 0;
  for (const Claim& claim : claims) {
    spare -= claim.terms.limits.least;
    weights += claim.terms.weight;
  }
  const auto share_of = [&](const Claim& claim) {
    return budget.link * claim.terms.weight / weights;
  };
  double worst = kEndless;
  for (const Claim& claim : claims) {
    worst = std::min(worst, psnr_with(claim, share_of(claim)) - bonus_of(claim));
  }
  const double floor = kFloorShare * spare / static_cast<double>(claims.size());

  std::vector<LevelCurve> curves;
  curves.reserve(claims.size());
  LevelCurve all;
  LevelCurve flexible;
  LevelCurve stepping;
  double held = 0;
  for (const Claim& claim : claims) {
    const double share = share_of(claim);
    const RateLimits range{std::max(floor, claim.prospect.least_rate(share * spare / budget.link)),
                           std::max(budget.link, budget.now)};
    const LevelCurve& curve = curves.emplace_back(curve_of(claim, share, worst, range));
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
