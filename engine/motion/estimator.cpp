#include "engine/motion/estimator.hpp"

#include <deque>
#include <optional>

#include "engine/core/failover.hpp"
#include "engine/core/host_memory.hpp"
#include "engine/light/light_sample.hpp"
#include "engine/motion/cpu/back_end.hpp"
#include "engine/motion/opencl/back_end.hpp"

namespace cllookahead::motion {
namespace {

Pacing pacing_of(const Layout& layout, const Resources& resources) {
  const int ahead = layout.settings.bidirectional ? 1 : 0;
  if (resources.live) return {.ahead = ahead};
  if (!resources.device) return {.ahead = ahead, .lead = 1};
  // `running` is large because a lookahead on the same device occupies it for a whole batch. `kept`
  // holds each result until the next, so that the reference's pixels are still there if the CPU has
  // to take over. That saves copying every frame.
  return {.ahead = ahead,
          .copying = 2,
          .running = frames_like_1080p(6, layout.size),
          .kept = 1,
          .lead = 3};
}

BackEndMakers<BackEnd> makers_for(const Layout& layout, const Resources& resources) {
  const Pacing pacing = pacing_of(layout, resources);
  // With the newest frame, and the reference that a replay begins with.
  const int unfinished = pacing.ahead + pacing.copying + pacing.running + 2;
  const auto on_cpu = [layout, threads = resources.thread_count(), log = resources.log] {
    const cpu::MotionRoutines& routines = *cpu::supported_motion_routines().front();
    log(LogLevel::kInfo, describe_cpu(routines.name, threads));
    return std::make_unique<cpu::MotionBackEnd>(layout, threads, routines);
  };
  return {.on_device = [=] { return opencl::make_motion_back_end(layout, resources, unfinished); },
          .on_cpu = on_cpu,
          .compile = [=] { return opencl::compile_motion(resources); }};
}

class MotionSteps final : public Steps<Input, Field> {
 public:
  MotionSteps(const Layout& layout, const Resources& resources)
      : layout_(layout),
        pacing_(pacing_of(layout, resources)),
        results_(with_room_for(pacing_.delay() + 1, result_bytes(layout, {}))),
        failover_(resources, makers_for(layout, resources),
                  [this](BackEnd& fresh) { replay(fresh); }) {}

  void check(const Input& input) const override { validate(layout_, input.request); }

  void add(int64_t frame, Input input) override {
    failover_.move_if_ready();
    failover_.attempt([&](BackEnd& active) { active.add_frame(frame, input.luma); });
    samples_.emplace_back(input.luma);
    inputs_.push_back(std::move(input));
  }

  void launch_to(int64_t end) override {
    while (collected_ + std::ssize(tasks_) < end) launch();
  }

  void collect_to(int64_t end, const Publish& publish) override {
    while (collected_ < end) collect(publish);
  }

  void set_pacing(const Pacing& pacing, const Publish& publish) override {
    pacing_ = pacing;
    release(false, publish);
  }

  void drain(const Publish& publish) override {
    while (!tasks_.empty()) collect(publish);
    release(false, publish);
  }

  void reset() override {
    collected_ = 0;
    inputs_.clear();
    samples_.clear();
    tasks_.clear();
    finished_.reset();
    failover_.attempt([](BackEnd& active) { active.reset(); });
  }

 private:
  static size_t with_room_for(int count, size_t bytes) {
    require_host_memory(count * bytes);
    return bytes;
  }

  void launch() {
    const size_t index = tasks_.size();
    const bool has_next = pacing_.ahead > 0 && index + 1 < inputs_.size();
    const int64_t frame = collected_ + std::ssize(tasks_);
    Lights lights;
    if (frame > 0) {
      lights.previous = samples_[1].against(samples_[0]);
      samples_.pop_front();
    }
    if (has_next) lights.next = samples_[0].against(samples_[1]);
    Task task = make_task(layout_, frame, inputs_[index], has_next ? &inputs_[index + 1] : nullptr,
                          lights, results_);
    failover_.attempt([&](BackEnd& active) { active.begin(task); });
    tasks_.push_back(std::move(task));
  }

  void collect(const Publish& publish) {
    Task& task = tasks_.front();
    failover_.attempt([&](BackEnd& active) { active.finish(task); });
    release(true, publish);
    finished_ = std::move(task.field);
    reference_ = inputs_.front().luma;
    tasks_.pop_front();
    inputs_.pop_front();
    ++collected_;
    if (pacing_.kept == 0) release(false, publish);
  }

  /// Publishes the last collected result, which returns that frame's pixels to the caller. Without
  /// a successor the frame is still the reference, so it is copied for a replay.
  void release(bool has_successor, const Publish& publish) {
    if (!finished_) return;
    if (!has_successor && failover_.may_switch()) copy_reference();
    publish({std::move(*finished_)});
    finished_.reset();
  }

  void copy_reference() {
    if (reference_.data != reference_copy_.view().data)
      reference_ = reference_copy_.assign(reference_);
  }

  void replay(BackEnd& fresh) {
    // The reference may be released before the new back end has read it.
    if (finished_) copy_reference();
    if (collected_ > 0) fresh.add_frame(collected_ - 1, reference_);
    int64_t frame = collected_;
    for (const Input& input : inputs_) fresh.add_frame(frame++, input.luma);
    for (const Task& task : tasks_) fresh.begin(task);
  }

  const Layout layout_;
  Pacing pacing_;
  const BlockPool results_;
  int64_t collected_ = 0;
  std::deque<Input> inputs_;         ///< One a frame, from frame `collected_` on.
  std::deque<Task> tasks_;           ///< One for each of those that is launched.
  std::deque<LightSample> samples_;  ///< One a frame, from the last launched one on.
  std::optional<Field> finished_;
  LumaView reference_;  ///< The last collected frame.
  LumaCopy reference_copy_;
  Failover<BackEnd> failover_;
};

}  // namespace

Estimator::Estimator(const Layout& layout, const Resources& resources)
    : Worker(pacing_of(layout, resources), std::make_unique<MotionSteps>(layout, resources),
             resources.log),
      layout_(layout) {}

}  // namespace cllookahead::motion
