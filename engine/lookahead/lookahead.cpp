#include "engine/lookahead/lookahead.hpp"

#include <algorithm>
#include <deque>
#include <string>

#include "engine/core/host_memory.hpp"
#include "engine/lookahead/cpu/back_end.hpp"
#include "engine/lookahead/delay.hpp"
#include "engine/lookahead/detail.hpp"
#include "engine/lookahead/opencl/back_end.hpp"
#include "engine/lookahead/persistence.hpp"
#include "engine/lookahead/planner.hpp"
#include "engine/lookahead/replay.hpp"
#include "engine/lookahead/slot_table.hpp"

namespace cllookahead {
namespace {

/// On the worker alone, the scene detector would be slower than a GPU.
constexpr int kSceneThreads = 6;

Pacing pacing_for(Size size, const LookaheadSettings& settings, const Resources& resources) {
  return lookahead_pacing(size, settings.plan, resources.live, resources.device != nullptr);
}

void validate(Size size, const LookaheadSettings& settings) {
  const auto& [analysis, plan] = settings;
  require_range("the width", size.width, kMinPictureSide, kMaxPictureSide);
  require_range("the height", size.height, kMinPictureSide, kMaxPictureSide);
  require_range("search-range", analysis.search_range, kMinSearchRange, kMaxSearchRange);
  require_range("lambda", analysis.lambda, 0, kMaxLambda);
  require_range("aq-strength", analysis.aq_strength, 0.0, kMaxAqStrength);
  require_range("propagation-strength", analysis.propagation_strength, 0.0,
                kMaxPropagationStrength);
  require_range("depth", plan.depth, 0, kMaxDepth);
  require_range("bframes", plan.bframes, 0, kMaxBFrames);
  require_range("b-bias", plan.b_bias, -90, 100);
  require_range("scenecut", plan.scenecut, 0, 100);
  if (analysis.intra_modes != 8 && analysis.intra_modes != 10) {
    throw SettingsError("intra-modes must be 8 or 10");
  }
}

std::unique_ptr<LookaheadBackEnd> make_back_end(const BackEndConfig& config,
                                                const Resources& resources) {
  resources.log(LogLevel::kInfo, "the analysis has room for " + std::to_string(config.capacity) +
                                     " frames in " + in_mebibytes(analysis_bytes(config)));
  const auto on_cpu = [config, log = resources.log] {
    const cpu::Routines& routines = *cpu::supported_routines().front();
    log(LogLevel::kInfo, describe_cpu(routines.name, config.threads));
    return cpu::make_lookahead_back_end(config, routines);
  };
  return with_replay(
      resources, {.on_device = [=] { return opencl::make_lookahead_back_end(config, resources); },
                  .on_cpu = on_cpu,
                  .compile = [=] { return opencl::compile_lookahead(resources); }});
}

class LookaheadSteps final : public Steps<InputFrame, FrameResult> {
 public:
  LookaheadSteps(Size size, const LookaheadSettings& settings, const Resources& resources)
      : size_(size),
        settings_(settings),
        pacing_(pacing_for(size, settings, resources)),
        scene_pool_(pacing_.batch > 1 ? std::min(resources.thread_count(), kSceneThreads) : 1) {
    validate(size, settings);
    back_end_ = make_back_end(
        {.size = size,
         .settings = settings.analysis,
         .span = Planner::span(settings.plan),
         .capacity = pacing_.delay() + 2,  // With the newest frame and the last finalized one.
         .batch = pacing_.batch,
         .is_instant = pacing_.delay() == 0,
         .threads = resources.thread_count(),
         .profile = resources.profile},
        resources);
    start_planning();
  }

  void add(int64_t frame, InputFrame input) override {
    back_end_->add_frame(frame, input.luma);
    unpublished_.push_back(input.luma);
    unplanned_.push_back(input);
  }

  void launch_to(int64_t end) override {
    std::vector<CostKey> keys;
    while (prefetched_ < end) planner_->list_costs(prefetched_++, keys);
    back_end_->prefetch(keys);
  }

  // The device gets its next work before the last is waited for, so that it is never idle.
  void collect_to(int64_t end, const Publish& publish) override {
    if (pacing_.previewed > 0) preview_to(end);
    plan_to(end - pacing_.previewed);
    due_at_.resize(planner_->pending(), end + pacing_.kept);
    for (; !due_at_.empty() && due_at_.front() <= end; due_at_.pop_front()) collect(publish);
  }

  void set_pacing(const Pacing& pacing, const Publish& /*publish*/) override {
    pacing_ = pacing;
    due_at_.clear();
    planner_->limit_delay(pacing.window);
  }

  void drain(const Publish& publish) override {
    plan_to(prefetched_);
    planner_->drain();
    while (planner_->pending() > 0) collect(publish);
    due_at_.clear();
  }

  void reset() override {
    back_end_->reset();
    start_planning();
  }

 private:
  void start_planning() {
    planner_ = std::make_unique<Planner>(*back_end_, size_, settings_, &scene_pool_);
    unplanned_.clear();
    due_at_.clear();
    unpublished_.clear();
    detail_ = {};
    persistence_ = Persistence(settings_.analysis.propagation_strength);
    prefetched_ = previewed_ = planned_ = 0;
  }

  void preview_to(int64_t end) {
    const int64_t first = std::max(previewed_, planned_);
    if (first >= end) return;
    previewed_ = end;
    planner_->preview(std::vector(unplanned_.begin() + (first - planned_),
                                  unplanned_.begin() + (end - planned_)));
  }

  void plan_to(int64_t end) {
    for (; planned_ < end; ++planned_) {
      planner_->add_frame(unplanned_.front());
      unplanned_.pop_front();
    }
  }

  void collect(const Publish& publish) {
    std::vector<FrameResult> results = planner_->collect();
    for (FrameResult& result : results) {
      result.detail = detail_.next(unpublished_.front(), result);
      unpublished_.pop_front();
      persistence_.steady(result);
    }
    publish(std::move(results));
  }

  const Size size_;
  const LookaheadSettings settings_;
  Pacing pacing_;
  ThreadPool scene_pool_;
  std::unique_ptr<LookaheadBackEnd> back_end_;
  std::unique_ptr<Planner> planner_;
  std::deque<InputFrame> unplanned_;
  std::deque<int64_t> due_at_;  ///< For each pending finalization, the `end` that collects it.
  std::deque<LumaView> unpublished_;
  DetailTracker detail_;
  Persistence persistence_{0};
  int64_t prefetched_ = 0;
  int64_t previewed_ = 0;
  int64_t planned_ = 0;
};

}  // namespace

Lookahead::Lookahead(Size size, const LookaheadSettings& settings, const Resources& resources)
    : Worker(pacing_for(size, settings, resources),
             std::make_unique<LookaheadSteps>(size, settings, resources), resources.log) {}

}  // namespace cllookahead
