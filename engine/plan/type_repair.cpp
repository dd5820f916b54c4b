#include "engine/plan/type_repair.hpp"

#include <algorithm>
#include <utility>

namespace cllookahead {

namespace {

/// A pyramid has exactly one reference in a run of two or more.
void place_reference(std::vector<FrameType>& run, bool pyramid) {
  const bool needs_one = pyramid && run.size() >= 2;
  if (needs_one && std::ranges::count(run, FrameType::kBRef) == 1) return;
  std::ranges::fill(run, FrameType::kB);
  if (needs_one) run[(run.size() - 1) / 2] = FrameType::kBRef;
}

}  // namespace

std::vector<FrameType> TypeRepair::push(const std::optional<FramePlan>& plan, bool force_keyframe) {
  const bool is_duplicate = plan && last_number_ == plan->number;
  FrameType type = FrameType::kP;
  if (plan) {
    type = is_duplicate ? FrameType::kB : wanted_type(*plan);  // Nothing need refer to a duplicate.
    last_number_ = plan->number;
    coming_types_.assign(plan->coming_types.begin(), plan->coming_types.end());
    planned_interval_.key_int_max = plan->limits.key_int_max;
  }

  const bool is_keyframe = own_interval_.advance(type == FrameType::kIdr || force_keyframe ||
                                                 (!is_duplicate && planned_interval_.is_due()));
  if (is_keyframe || !is_duplicate) planned_interval_.advance(is_keyframe);
  if (is_keyframe) {
    std::vector<FrameType> types = close_run();
    types.push_back(FrameType::kIdr);
    return types;
  }
  if (!is_b(type)) return end_run_with(type);
  if (std::ssize(run_) >= limits_.bframes) return end_run_with(FrameType::kP);
  run_.push_back(type);
  return {};
}

std::vector<FrameType> TypeRepair::close_run() {
  if (run_.empty()) return {};
  run_.pop_back();
  return end_run_with(FrameType::kP);
}

FrameType TypeRepair::wanted_type(const FramePlan& plan) {
  FrameType type = plan.type;
  if (type == FrameType::kIdr) {
    const uint64_t distance = plan.number - std::exchange(last_planned_idr_, plan.number);
    const bool has_other_reason = plan.forced_keyframe || plan.scene_cut || plan.transition_end;
    if (restarts_intervals_ && distance != 0 && distance == plan.limits.key_int_max &&
        !has_other_reason) {
      type = FrameType::kP;
    }
  }
  if (!last_number_ || plan.number < *last_number_) return type;

  // A frame takes the most important type of those that were dropped before it.
  const size_t dropped = std::min<uint64_t>(plan.number - *last_number_ - 1, coming_types_.size());
  for (const FrameType lost : std::span(coming_types_).first(dropped)) type = std::min(type, lost);
  return type;
}

std::vector<FrameType> TypeRepair::end_run_with(FrameType anchor) {
  std::vector<FrameType> types = std::exchange(run_, {});
  place_reference(types, limits_.b_pyramid);
  types.push_back(anchor);
  return types;
}

}  // namespace cllookahead
