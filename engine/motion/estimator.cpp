#include "engine/motion/estimator.hpp"

#include <algorithm>
#include <deque>
#include <optional>

#include "engine/core/host_memory.hpp"
#include "engine/core/queue_thread.hpp"
#include "engine/motion/cpu/back_end.hpp"
#include "engine/motion/opencl/back_end.hpp"

namespace cllookahead::motion {
namespace {

/// How far each step trails the one before, in frames. It changes speed and delay, never a result.
struct Pacing {
  Pacing(const Layout& layout, const Resources& resources)
      : ahead(layout.settings.bidirectional ? 1 : 0) {
    if (resources.device && !resources.live) {
      // A lookahead on the same device has it for a whole batch at a time.
      constexpr int kMostRunning = 6;
      const int pixels = layout.size.width * layout.size.height;
      copying = 2;
      running = std::clamp(kMostRunning * 1920 * 1080 / pixels, 2, kMostRunning);
      keeps_reference = true;
    }
    const int callers_lead = resources.live ? 0 : 1 + copying;
    delay = ahead + copying + running + (keeps_reference ? 1 : 0) + callers_lead;
  }

  int ahead;        ///< A task needs this many frames after its own.
  int copying = 0;  ///< From copying to launching,
  int running = 0;  ///< and from launching to collecting.
  /// Whether a field waits for the next one, so that its pixels stay with us in case the CPU has to
  /// take over. That saves copying every frame.
  bool keeps_reference = false;
  int delay = 0;
};

}  // namespace

class Estimator::Worker {
 public:
  Worker(Size size, const Settings& settings, const Resources& resources)
      : layout_(size, settings),
        pacing_(layout_, resources),
        threads_(resources.thread_count()),
        on_fallback_(resources.on_fallback) {
    require_host_memory((pacing_.delay + 1) * result_bytes(layout_, {}));
    if (!resources.device) {
      cpu_.emplace(layout_, threads_);
      return;
    }
    attempt([&] {
      device_ = opencl::make_motion_back_end(layout_, resources,
                                             pacing_.ahead + pacing_.copying + pacing_.running + 1);
    });
  }

  [[nodiscard]] const Layout& layout() const { return layout_; }
  [[nodiscard]] int delay() const { return pacing_.delay; }
  [[nodiscard]] int held() const { return held_; }

  void push(Input input) {
    validate(layout_, input.request);
    thread_.post([this, input = std::move(input)]() mutable { add(std::move(input)); });
    ++held_;
  }

  void drain() {
    thread_.post([this] {
      while (tasks_.size() < inputs_.size()) launch();
      while (!tasks_.empty()) collect();
      publish(false);
    });
  }

  Field pop() {
    Field field = thread_.take();
    --held_;
    return field;
  }

 private:
  // From here on, all runs on the queue thread.

  /// Makes a call to the device, unless the CPU is at work. After a fault, it is.
  template <typename Call>
  void attempt(const Call& call) {
    if (cpu_) return;
    try {
      call();
    } catch (const DeviceError& fault) {
      if (!on_fallback_) throw;
      device_.reset();
      on_fallback_(fault.what());
      cpu_.emplace(layout_, threads_);
    }
  }

  void add(Input input) {
    const int64_t frame = collected_ + std::ssize(inputs_);
    attempt([&] { device_->add_frame(frame, input.luma); });
    inputs_.push_back(std::move(input));
    if (std::ssize(inputs_) - std::ssize(tasks_) > pacing_.ahead + pacing_.copying) launch();
    if (std::ssize(tasks_) > pacing_.running) collect();
  }

  void launch() {
    const size_t index = tasks_.size();
    const bool has_next = pacing_.ahead > 0 && index + 1 < inputs_.size();
    tasks_.push_back(make_task(layout_, collected_ + std::ssize(tasks_), inputs_[index],
                               has_next ? &inputs_[index + 1] : nullptr, results_));
    attempt([&] { device_->begin(tasks_.back()); });
  }

  void collect() {
    Task& task = tasks_.front();
    attempt([&] { device_->finish(task); });
    if (cpu_) {
      cpu_->run(task, [&](int64_t frame) {
        return frame < collected_ ? reference_ : inputs_[frame - collected_].luma;
      });
    }
    publish(true);
    finished_ = std::move(task.field);
    reference_ = inputs_.front().luma;
    tasks_.pop_front();
    inputs_.pop_front();
    ++collected_;
    if (!pacing_.keeps_reference) publish(false);
  }

  /// Gives up the last collected frame's pixels. The CPU back end has its own copy of them.
  void publish(bool has_successor) {
    if (!finished_) return;
    if (!has_successor && device_ && on_fallback_) reference_ = reference_copy_.assign(reference_);
    thread_.publish({std::move(*finished_)});
    finished_.reset();
  }

  const Layout layout_;
  const Pacing pacing_;
  const int threads_;
  const std::function<void(const std::string&)> on_fallback_;
  const BlockRecycler results_{result_bytes(layout_, {})};
  std::unique_ptr<opencl::MotionBackEnd> device_;
  std::optional<cpu::MotionBackEnd> cpu_;

  int64_t collected_ = 0;
  std::deque<Input> inputs_;  ///< From frame `collected_` on,
  std::deque<Task> tasks_;    ///< and the launched ones among them.
  std::optional<Field> finished_;
  LumaView reference_;  ///< The last collected frame.
  LumaCopy reference_copy_;
  int held_ = 0;               ///< The caller's.
  QueueThread<Field> thread_;  ///< Last, so that it stops before the rest is destroyed.
};

Estimator::Estimator(Size size, const Settings& settings, const Resources& resources)
    : worker_(std::make_unique<Worker>(size, settings, resources)) {}

Estimator::~Estimator() = default;

const Layout& Estimator::layout() const { return worker_->layout(); }

int Estimator::delay() const { return worker_->delay(); }

int Estimator::held() const { return worker_->held(); }

void Estimator::push(Input input) { worker_->push(std::move(input)); }

void Estimator::drain() { worker_->drain(); }

Field Estimator::pop() { return worker_->pop(); }

}  // namespace cllookahead::motion
