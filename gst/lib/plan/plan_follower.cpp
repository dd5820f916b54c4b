#include "gst/lib/plan/plan_follower.hpp"

#include <algorithm>
#include <utility>

namespace cllookahead {

namespace {

constexpr PictureType kIdr = GST_CL_LOOKAHEAD_FRAME_IDR;
constexpr PictureType kP = GST_CL_LOOKAHEAD_FRAME_P;
constexpr PictureType kBRef = GST_CL_LOOKAHEAD_FRAME_BREF;
constexpr PictureType kB = GST_CL_LOOKAHEAD_FRAME_B;

/// A pyramid has exactly one reference in a run of two or more.
void place_reference(std::vector<PictureType>& run, bool pyramid) {
  const bool needs_one = pyramid && run.size() >= 2;
  if (needs_one && std::ranges::count(run, kBRef) == 1) return;
  std::ranges::fill(run, kB);
  if (needs_one) run[(run.size() - 1) / 2] = kBRef;
}

}  // namespace

std::vector<PictureType> PlanFollower::push(const GstClLookaheadFrameInfo* plan,
                                            bool forced_keyframe) {
  PictureType type = kP;
  if (plan != nullptr) {
    type = wanted_type(*plan);
    if (plan->frame_type == kIdr) {
      const guint64 interval =
          plan->frame_number - std::exchange(last_planned_idr_, plan->frame_number);
      const bool starts_shot = plan->scene_cut || plan->transition_end;
      if (restarts_intervals_ && interval != 0 && interval == plan->key_int_max && !starts_shot) {
        type = kP;
      }
    }
    if (last_number_ == plan->frame_number) ++gop_repeats_;
    last_number_ = plan->frame_number;
    coming_types_.assign(plan->coming_types, plan->coming_types + plan->n_coming);
    plan_key_int_max_ = plan->key_int_max;
  }

  if (type == kIdr || forced_keyframe || keyframe_is_due()) {
    std::vector<PictureType> types = close_run();
    types.push_back(kIdr);
    gop_length_ = 1;
    gop_repeats_ = 0;
    return types;
  }
  ++gop_length_;
  if (!is_b(type)) return end_run_with(type);
  if (std::ssize(run_) >= limits_.bframes) return end_run_with(kP);
  run_.push_back(type);
  return {};
}

std::vector<PictureType> PlanFollower::close_run() {
  if (run_.empty()) return {};
  run_.pop_back();
  return end_run_with(kP);
}

PictureType PlanFollower::wanted_type(const GstClLookaheadFrameInfo& plan) const {
  if (last_number_ == plan.frame_number) return kB;  // A duplicate adds nothing to refer to.
  if (!last_number_ || plan.frame_number < *last_number_) return plan.frame_type;

  // A frame takes over the duties of those dropped before it. Lower values are the weightier types.
  const guint64 dropped =
      std::min<guint64>(plan.frame_number - *last_number_ - 1, coming_types_.size());
  PictureType type = plan.frame_type;
  for (guint64 i = 0; i < dropped; ++i) {
    type = std::min(type, static_cast<PictureType>(coming_types_[i]));
  }
  return type;
}

bool PlanFollower::keyframe_is_due() const {
  return gop_length_ == 0 || (limits_.key_int_max != 0 && gop_length_ >= limits_.key_int_max) ||
         (plan_key_int_max_ != 0 && gop_length_ - gop_repeats_ >= plan_key_int_max_);
}

std::vector<PictureType> PlanFollower::end_run_with(PictureType anchor) {
  std::vector<PictureType> types = std::exchange(run_, {});
  place_reference(types, limits_.b_pyramid);
  types.push_back(anchor);
  return types;
}

}  // namespace cllookahead
