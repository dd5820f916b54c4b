#include "engine/lookahead/lookahead.hpp"

#include <algorithm>
#include <deque>
#include <string>

#include "engine/core/queue_thread.hpp"
#include "engine/lookahead/cpu/back_end.hpp"
#include "engine/lookahead/opencl/back_end.hpp"
#include "engine/lookahead/planner.hpp"
#include "engine/lookahead/replay.hpp"

namespace cllookahead {
namespace {

/// How frames are grouped on their way through. It changes speed and delay, never a result.
struct Pacing {
  Pacing(Size size, const Settings& settings, const Resources& resources) {
    delay = Planner::delay(settings.plan);
    if (resources.live || settings.plan.depth == 0) return;
    // Twelve 1080p frames fill a large GPU, and give sixteen cores enough to share.
    constexpr int64_t kFullBatch = 12;
    const int64_t pixels = std::max<int64_t>(int64_t{size.width} * size.height, 1);
    batch = static_cast<int>(std::clamp<int64_t>(kFullBatch * 1920 * 1080 / pixels, 2, kFullBatch));
    lag = resources.device ? batch : 0;
    // One batch fills, one is finalizing, and one lets the caller run ahead.
    delay += 3 * batch - 1 + 2 * lag;
  }

  int batch = 1;
  /// Frames by which a device's analysis trails the copying, and planning trails the analysis, so
  /// that none of them waits for the one before.
  int lag = 0;
  int delay = 0;
};

void validate(Size size, const Settings& settings) {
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

std::unique_ptr<LookaheadBackEnd> make_lookahead_back_end(const BackEndConfig& config,
                                                          const Resources& resources) {
  if (!resources.device) return cpu::make_lookahead_back_end(config);
  if (!resources.on_fallback) return opencl::make_lookahead_back_end(config, resources);
  const auto on_cpu = [config, report = resources.on_fallback](const DeviceError& fault) {
    report(fault.what());
    return cpu::make_lookahead_back_end(config);
  };
  try {
    return with_failover(opencl::make_lookahead_back_end(config, resources), on_cpu);
  } catch (const DeviceError& fault) {
    return on_cpu(fault);
  }
}

}  // namespace

class Lookahead::Worker {
 public:
  Worker(Size size, const Settings& settings, const Resources& resources)
      : pacing_(size, settings, resources),
        back_end_(make_lookahead_back_end(
            {.size = size,
             .settings = settings.analysis,
             .span = Planner::span(settings.plan),
             .capacity = pacing_.delay + 2,  // With the newest frame and the last finalized one.
             .batch = pacing_.batch,
             .eager = pacing_.delay == 0,
             .threads = resources.thread_count(),
             .profile = resources.profile},
            resources)),
        planner_(*back_end_, size, settings) {}

  [[nodiscard]] int delay() const { return pacing_.delay; }
  [[nodiscard]] int held() const { return held_; }

  void push(const InputFrame& frame) {
    thread_.post([this, frame] { add(frame); });
    ++held_;
  }

  void drain() {
    thread_.post([this] { finish_all(); });
  }

  FrameResult pop() {
    FrameResult result = thread_.take();
    --held_;
    return result;
  }

 private:
  // From here on, all runs on the queue thread.

  void add(const InputFrame& frame) {
    back_end_->add_frame(added_++, frame.luma);
    unplanned_.push_back({frame.duration_ns, frame.keyframe, frame.frames_to_keyframe});
    if (++batched_ < pacing_.batch) return;
    batched_ = 0;
    prefetch_to(added_ - pacing_.lag);
    // The device gets its next work before the last is waited for, so that it never runs dry.
    const size_t begun_before = planner_.pending();
    plan_to(prefetched_ - pacing_.lag);
    collect(pacing_.batch == 1 ? planner_.pending() : begun_before);
  }

  void finish_all() {
    batched_ = 0;
    prefetch_to(added_);
    plan_to(added_);
    planner_.drain();
    collect(planner_.pending());
  }

  void prefetch_to(int64_t end) {
    std::vector<CostKey> keys;
    while (prefetched_ < end) planner_.list_costs(prefetched_++, keys);
    back_end_->prefetch(keys);
  }

  void plan_to(int64_t end) {
    for (; planned_ < end; ++planned_) {
      planner_.add_frame(unplanned_.front());
      unplanned_.pop_front();
    }
  }

  void collect(size_t finalizations) {
    for (size_t i = 0; i < finalizations; ++i) thread_.publish(planner_.collect());
  }

  const Pacing pacing_;
  std::unique_ptr<LookaheadBackEnd> back_end_;
  Planner planner_;
  std::deque<FrameFacts> unplanned_;
  int batched_ = 0;
  int64_t added_ = 0;
  int64_t prefetched_ = 0;
  int64_t planned_ = 0;
  int held_ = 0;                     ///< The caller's.
  QueueThread<FrameResult> thread_;  ///< Last, so that it stops before the rest is destroyed.
};

Lookahead::Lookahead(Size size, const Settings& settings, const Resources& resources) {
  validate(size, settings);
  worker_ = std::make_unique<Worker>(size, settings, resources);
}

Lookahead::~Lookahead() = default;

int Lookahead::delay_for(Size size, const Settings& settings, const Resources& resources) {
  return Pacing(size, settings, resources).delay;
}

int Lookahead::delay() const { return worker_->delay(); }

int Lookahead::held() const { return worker_->held(); }

void Lookahead::push(const InputFrame& frame) { worker_->push(frame); }

void Lookahead::drain() { worker_->drain(); }

FrameResult Lookahead::pop() { return worker_->pop(); }

}  // namespace cllookahead
