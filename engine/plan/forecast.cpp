#include "engine/plan/forecast.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>

namespace cllookahead {

std::optional<FrameLoad> Forecast::add(const std::optional<FramePlan>& plan, uint64_t duration,
                                       std::optional<FrameType> type) {
  std::optional<FrameLoad> load = meter_.next(plan, duration, type);
  if (!load || !plan) return load;
  // A forced keyframe is no example of the type that it was planned as.
  const bool is_forced = is_intra(load->type) && !is_intra(plan->type);
  newest_ = is_forced ? load->type : plan->type;
  examples_[index_of(newest_)] = {*load, is_forced ? plan->intra_cost : plan->cost};
  return load;
}

const Forecast::Example& Forecast::example_for(FrameType planned) const {
  const Example& own = examples_[index_of(planned)];
  return own.load.groups.empty() ? examples_[index_of(newest_)] : own;
}

FrameLoad Forecast::load_of(FrameType planned, uint64_t cost) const {
  const Example& example = example_for(planned);
  const bool is_known = &example == &examples_[index_of(planned)];
  FrameLoad load = example.load;
  load.type = is_b(planned) && !has_b_frames_ ? FrameType::kP : planned;
  const float growth = std::log2(cost_ratio(cost, example.cost));
  for (BlockGroup& group : load.groups) {
    // Until a B-frame has passed, it is taken to have no offsets.
    const float coarser =
        !is_known && is_b(planned) ? std::max(load.base_qp / kQpPerOctave - group.step, 0.0F) : 0;
    group.step += coarser;
    group.inherited -= coarser;
    group.refined = 0;
    group.cost += growth - coarser;
    group.intra_cost = is_intra(planned) ? group.cost : group.intra_cost - coarser;
  }
  return load;
}

std::vector<Demand> Forecast::predict(const FramePlan& newest, const Demand& typical,
                                      const auto& demand_of) const {
  constexpr double kUsualCostPerPixel = 0.35;
  const Size analysed = examples_[index_of(newest_)].load.size;
  const double usual_cost = kUsualCostPerPixel * analysed.width * analysed.height;

  std::map<std::pair<FrameType, uint64_t>, Demand> asked;
  std::vector<Demand> frames(newest.coming_costs.size(),
                             {{}, {}, typical.seconds, typical.pixel_seconds});
  for (size_t i = 0; i < frames.size(); ++i) {
    // The model is asked once for each type and octave of cost. Within one, bits follow the cost.
    const FrameType type = newest.coming_types[i];
    const uint64_t cost = std::max<uint64_t>(newest.coming_costs[i], 1);
    const uint64_t middle = std::bit_floor(cost) + std::bit_floor(cost) / 2;
    const auto [entry, is_new] = asked.try_emplace({type, middle});
    if (is_new) entry->second = demand_of(load_of(type, middle));

    // Black says little of the shot after it. So the further a frame's cost is from its
    // example's, the more it is taken to be ordinary footage.
    const double growth = cost_ratio(cost, example_for(type).cost);
    const double trust = std::min(growth, 1 / growth);
    frames[i].bits.add(entry->second.bits, trust * cost_ratio(cost, middle));
    frames[i].bits.add(typical.bits, (1 - trust) * static_cast<double>(cost) / usual_cost);
    frames[i].error.add(entry->second.error, trust);
    frames[i].error.add(typical.error, 1 - trust);
  }
  return frames;
}

std::vector<Demand> Forecast::demands(const FramePlan& newest, Size size, double seconds) const {
  return predict(newest, Demand::typical(1.0 * size.width * size.height, seconds),
                 [&](const FrameLoad& load) { return Demand::of(load, size, seconds); });
}

std::vector<RateCurve> Forecast::bits(const FramePlan& newest, Size size, double seconds) const {
  if (newest.coming_costs.empty()) return {};
  std::vector<RateCurve> curves;
  for (const Demand& frame :
       predict(newest, Demand::typical(1.0 * size.width * size.height, seconds),
               [&](const FrameLoad& load) { return Demand{RateCurve::bits_of(load, size)}; })) {
    curves.push_back(frame.bits);
  }
  return curves;
}

}  // namespace cllookahead
