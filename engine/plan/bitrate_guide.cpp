#include "engine/plan/bitrate_guide.hpp"

#include <algorithm>
#include <cmath>

namespace cllookahead {

namespace {

constexpr size_t kFramesForeseen = 40;

/// The offsets' base, against the frame's own QP. Above it the finest quantizers are out of reach.
constexpr double kHighestBase = 2;

/// The share of the VBV buffer that one I- or P-frame should take.
constexpr double kBufferShare = 0.2;

std::span<const uint64_t> foreseen_costs(const FramePlan& plan) {
  return plan.coming_costs.first(std::min(plan.coming_costs.size(), kFramesForeseen));
}

}  // namespace

double blind_first_qp(Size size, double bits_per_frame) {
  const double step = 7000 * std::sqrt(size.width * size.height / 256.0) / bits_per_frame;
  return 12 + 6 * std::log2(step / 0.85);
}

Quantizer BitrateGuide::next(const std::optional<FramePlan>& plan, FrameType type,
                             uint64_t duration, const Rates& rates) {
  const std::optional<FrameLoad> load = forecast_.add(plan, duration, type);
  const bool must_fit = !is_b(type) && rates.has_vbv();
  if (!load || !plan || (bias_ && !must_fit)) return {.bias = bias_.value_or(0)};

  const auto bits_at = [&](int kbit_rate) {
    return 1000.0 * kbit_rate * rates.usable(duration) / kSecond;
  };
  const RateCurve curve = RateCurve::bits_of(*load, size_);
  const double crf = affordable_crf(curve, *plan, bits_at(rates.bitrate));
  if (!bias_) {
    // A picture that is nearly empty, as before a fade, says nothing of those to come.
    const bool is_empty = std::ranges::any_of(
        foreseen_costs(*plan), [&](uint64_t cost) { return cost > 2 * plan->intra_cost; });
    const double base =
        std::clamp(crf + load->base_qp - start_.first_qp, -start_.spare_qp, kHighestBase);
    bias_ = (is_empty ? 0 : base) - load->base_qp;
  }
  const double room = std::max(kBufferShare * 1000 * rates.buffer, bits_at(rates.peak));
  return {.bias = *bias_, .vbv_excess = must_fit ? curve.crf_for(room) - crf : 0};
}

/// The CRF at which the frame of `curve` and those to come have the bitrate.
double BitrateGuide::affordable_crf(RateCurve curve, const FramePlan& plan,
                                    double bits_per_frame) const {
  const std::span costs = foreseen_costs(plan);
  for (size_t i = 0; i < costs.size(); ++i) {
    curve.add(RateCurve::bits_of(forecast_.load_of(plan.coming_types[i], costs[i]), size_));
  }
  return curve.crf_for(static_cast<double>(costs.size() + 1) * bits_per_frame);
}

}  // namespace cllookahead
