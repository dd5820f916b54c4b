#include "engine/lookahead/planner.hpp"

#include <algorithm>
#include <utility>

#include "engine/lookahead/delay.hpp"
#include "engine/lookahead/keyframes.hpp"
#include "engine/lookahead/propagation.hpp"

namespace cllookahead {

namespace {

/// The frames that propagation covers. What a shorter window lacks of them is extrapolated.
constexpr int kPropagatedFrames = 100;

}  // namespace

Planner::Planner(LookaheadBackEnd& back_end, Size size, const LookaheadSettings& settings,
                 ThreadPool* pool)
    : back_end_(back_end),
      settings_(settings),
      scenes_(back_end, size, settings.plan, pool),
      b_frames_(back_end, settings.plan) {}

int Planner::span(const PlanSettings& settings) { return settings.longest_b_run() + 1; }

void Planner::list_costs(int64_t frame, std::vector<CostKey>& keys) const {
  SceneDetector::list_costs(frame, keys);
  b_frames_.list_costs(frame, keys);
  const int64_t last_finalized = next_frame_ - std::ssize(window_) - 1;
  std::erase_if(keys, [&](const CostKey& key) { return key.frame - key.past < last_finalized; });
}

void Planner::add_frame(const InputFrame& input) {
  scenes_.add_frame(input);
  window_.push_back({.input = input, .scene = {}, .key = {next_frame_++}});
  finalize_due();
}

void Planner::limit_delay(int most) {
  while (planning_delay(settings_.plan) > most) --settings_.plan.depth;
  scenes_.set_depth(settings_.plan.depth);
  finalize_due();
}

void Planner::finalize_due() {
  const int due = static_cast<int>(window_.size()) - frames_ahead(settings_.plan);
  if (due < planning_interval(settings_.plan)) return;
  plan_window();
  finalize_through(due - 1, kPropagatedFrames - settings_.plan.depth);
}

void Planner::drain() {
  if (window_.empty()) return;
  plan_window();
  finalize_through(static_cast<int>(window_.size()) - 1, 0);
}

void Planner::read_costs() {
  for (PlannedFrame& frame : window_) {
    const int64_t number = frame.key.frame;
    if (frame.costs.intra != 0) continue;  // No block is free, so it has been read.
    frame.costs = {back_end_.cost({number}).cost,
                   back_end_.cost({number, number > 0 ? 1 : 0}).cost};
    frame.follows_intra_like =
        std::exchange(is_newest_intra_like_, frame.costs.is_poorly_predicted());
  }
}

void Planner::plan_window() {
  const auto& marks = scenes_.mark(window_.front().key.frame);
  for (size_t i = 0; i < window_.size(); ++i) window_[i].scene = marks[i];
  read_costs();
  place_keyframes(window_, interval_, settings_.plan);
  // GOPs are closed, so the B-frames between two intra frames are a problem of their own. A cut
  // that stays a P-frame parts them too.
  const auto parts_runs = [&](const PlannedFrame& frame) {
    return frame.is_intra() ||
           (frame.scene.cut && settings_.plan.keyframes_by == KeyframesBy::kCost);
  };
  for (auto first = window_.begin(); first != window_.end();) {
    const auto intra = std::find_if(first, window_.end(), parts_runs);
    b_frames_.plan({first, intra}, next_frame_ - b_frames_.settling_frames());
    first = intra == window_.end() ? intra : intra + 1;
  }
}

// How many frames of the window get full costs. The last ones will be planned again, so they get
// estimates, but no more than a quarter of the depth does.
int Planner::costed_frames(int finalized) const {
  const int open = std::min(b_frames_.settling_frames(), settings_.plan.depth / 4);
  int costed = std::max(static_cast<int>(window_.size()) - open, finalized);
  while (window_[costed - 1].is_b()) --costed;
  return costed;
}

void Planner::finalize_through(int position, int horizon) {
  while (window_[position].is_b()) ++position;
  const int finalized = position + 1;
  const int costed = costed_frames(finalized);
  Pending pending;
  // Past the costed frames, MB-tree treats inter frames as P-frames, whose costs are always known.
  Window propagated = window_;
  for (int i = 0; i < std::ssize(window_); ++i) {
    PlannedFrame& frame = propagated[i];
    if (i < costed) {
      pending.costed.push_back(frame.key);
      continue;
    }
    pending.estimates.push_back(b_frames_.estimated_cost(frame.key));
    if (frame.is_intra()) continue;
    frame.type = FrameType::kP;
    frame.key = {frame.key.frame, 1};
  }
  for (int i = 0; i < finalized; ++i) {
    pending.results.push_back(result_of(i));
    interval_.advance(window_[i].type == FrameType::kIdr);
  }
  Finalization finalization = schedule_propagation(
      propagated, finalized, settings_.analysis.propagation_strength > 0, horizon);
  finalization.costs = pending.costed;
  back_end_.begin_finalizing(finalization);
  pending_.push_back(std::move(pending));
  window_.erase(window_.begin(), window_.begin() + finalized);
}

FrameResult Planner::result_of(int position) {
  const PlannedFrame& frame = window_[position];
  FrameResult result;
  result.type = frame.type;
  result.forced_keyframe = frame.input.keyframe;
  result.scene = frame.scene;
  result.depth = settings_.plan.depth;
  result.intra_cost = frame.costs.intra;
  result.prev_cost = frame.costs.from_previous;
  result.forward_distance = frame.key.past;
  result.backward_distance = frame.key.future;
  const int end = std::min(position + 1 + settings_.plan.depth, static_cast<int>(window_.size()));
  for (int i = position + 1; i < end; ++i) result.coming_types.push_back(window_[i].type);
  return result;
}

// The planned costs are read only now, as waiting for them sooner would leave a device idle.
std::vector<FrameResult> Planner::collect() {
  Pending pending = std::move(pending_.front());
  pending_.pop_front();
  std::vector<uint64_t> costs;
  for (const CostKey& key : pending.costed) costs.push_back(back_end_.cost(key).cost);
  costs.insert(costs.end(), pending.estimates.begin(), pending.estimates.end());
  for (size_t i = 0; i < pending.results.size(); ++i) {
    FrameResult& result = pending.results[i];
    const Totals planned = back_end_.cost(pending.costed[i]);
    result.cost = planned.cost;
    result.weighted_cost = planned.weighted_cost;
    result.intra_blocks = static_cast<int>(planned.intra_blocks);
    const auto coming = std::span(costs).subspan(i + 1, result.coming_types.size());
    result.coming_costs.assign(coming.begin(), coming.end());
  }
  std::vector<BlockResults> blocks = back_end_.finish_finalizing();
  for (size_t i = 0; i < blocks.size(); ++i) pending.results[i].blocks = std::move(blocks[i]);
  return std::move(pending.results);
}

}  // namespace cllookahead
