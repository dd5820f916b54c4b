#include "gst/lib/encode/bitrate_guide.hpp"

#include <algorithm>
#include <numeric>

namespace cllookahead::encode {

namespace {

constexpr guint kFramesForeseen = 40;

/// The offsets' base, against the frame's own QP. Above it the finest quantizers are out of reach.
constexpr double kHighestBase = 2;

/// Of the buffer, what one reference frame should take.
constexpr double kBufferShare = 0.2;
/// Of the QP by which the plan favours a frame over its B-frames, what may be given up for that.
constexpr double kLargestLift = 0.6;

}  // namespace

Encoding encoding_of(const CodecFacts& facts) {
  const OffsetContext offsets = facts.offsets.value_or(OffsetContext{});
  return {static_cast<Preset>(facts.speed_preset != 0 ? facts.speed_preset : kMediumPreset),
          offsets.tuning, offsets.has_b_frames};
}

std::vector<FrameLoad> coming_loads(const LoadMeter& meter, const GstClLookaheadFrameInfo& plan) {
  std::vector<FrameLoad> loads;
  for (guint i = 0; i < std::min(plan.n_coming, kFramesForeseen); ++i) {
    const auto type = static_cast<PictureType>(plan.coming_types[i]);
    if (auto load = meter.foresee(type, plan.coming_costs[i])) loads.push_back(std::move(*load));
  }
  return loads;
}

BitrateGuide::BitrateGuide(const CodecFacts& facts) : facts_(facts), meter_(encoding_of(facts)) {}

void BitrateGuide::adjust(std::span<float> offsets, GstBuffer* buffer,
                          const std::optional<Plan>& plan, PictureType type,
                          GstClockTime duration) {
  const std::optional<FrameLoad> load = meter_.next(buffer, duration, type);
  double lift = 0;
  if (load && plan) {
    if (!bias_) bias_ = first_base(*load, *plan, duration) - load->base_qp;
    if (!is_b(type) && facts_.rates.has_vbv()) {
      const double favour =
          load->base_qp - std::reduce(offsets.begin(), offsets.end(), 0.0) / offsets.size();
      lift = std::max(std::min(excess_qp(*load, *plan, duration), favour * kLargestLift), 0.0);
    }
  }
  for (float& offset : offsets) offset += static_cast<float>(bias_.value_or(0) + lift);
}

double BitrateGuide::first_base(const FrameLoad& load, const Plan& plan,
                                GstClockTime duration) const {
  // A picture that is nearly empty, as before a fade, says nothing of those to come.
  const std::span coming(plan.coming_costs, std::min(plan.n_coming, kFramesForeseen));
  if (std::ranges::any_of(coming, [&](guint64 cost) { return cost > 2 * plan.intra_cost; }))
    return 0;
  const double qp = affordable_crf(load, plan, duration) + load.base_qp;
  return std::clamp(qp - *facts_.first_qp, -facts_.spare_qp, kHighestBase);
}

double BitrateGuide::excess_qp(const FrameLoad& load, const Plan& plan,
                               GstClockTime duration) const {
  const double room =
      std::max(kBufferShare * 1000 * facts_.rates.buffer, bits_in(duration, facts_.rates.peak));
  return curve_of(load).crf_for(room) - affordable_crf(load, plan, duration);
}

double BitrateGuide::affordable_crf(const FrameLoad& load, const Plan& plan,
                                    GstClockTime duration) const {
  RateCurve curve = curve_of(load);
  const std::vector<FrameLoad> coming = coming_loads(meter_, plan);
  for (const FrameLoad& later : coming) curve += curve_of(later);
  return curve.crf_for((coming.size() + 1) * bits_in(duration, facts_.rates.bitrate));
}

RateCurve BitrateGuide::curve_of(const FrameLoad& load) const {
  return {load, {facts_.grid.width, facts_.grid.height}};
}

double BitrateGuide::bits_in(GstClockTime duration, int kbit_rate) const {
  return 1000.0 * kbit_rate * facts_.rates.usable(duration) / GST_SECOND;
}

}  // namespace cllookahead::encode
