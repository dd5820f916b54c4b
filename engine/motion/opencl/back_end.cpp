#include "engine/motion/opencl/back_end.hpp"

#include <array>
#include <cstring>
#include <deque>
#include <optional>

#include "engine/opencl/background_compiler.hpp"
#include "engine/opencl/luma_stage.hpp"

namespace cllookahead::opencl {
namespace {

using namespace model;

constexpr std::string_view kMotionProgram =
#include "kernels/motion_program.inc"
    ;

/// By PassKind.
constexpr std::array<const char*, motion::kPassKinds> kPassKernels = {
    "search_pass", "relight_pass",     "settle_pass",     "blend_pass",
    "check_pass",  "small_intra_pass", "large_intra_pass"};

class DeviceMotion final : public motion::BackEnd {
 public:
  DeviceMotion(const motion::Layout& layout, const Resources& resources, int capacity)
      : layout_(layout),
        staged_stride_(LumaStage::stride(layout.size)),
        session_(resources),
        frames_(allocate_frames(capacity)),
        pool_(std::min(resources.thread_count(), LumaStage::kMaxCopyParts)),
        luma_(session_, pool_, layout.size, capacity, 1) {
    pad_ = session_.kernel(kMotionProgram, "pad_picture", kMotionGroup, "planes");
    interpolate_ = session_.kernel(kMotionProgram, "interpolate", kMotionGroup, "planes");
    for (const char* name : kPassKernels) {
      passes_.push_back(session_.kernel(kMotionProgram, name, kMotionGroup, name));
    }
  }

  void add_frame(int64_t frame, const LumaView& luma) override {
    if (!prepared_) prepared_ = frame;
    luma_.stage(luma, pool_.threads());
  }

  void begin(const motion::Task& task) override {
    Running& running = running_.emplace_back();
    running.results = session_.lease(task.results.size());
    // A kernel needs some buffer here, even if it reads no inputs.
    const Buffer inputs = task.inputs.empty() ? frames_ : session_.upload_table(task.inputs).buffer;
    for (; *prepared_ <= task.last_frame(); ++*prepared_) prepare(*prepared_);
    for (const auto& [kind, pass] : task.passes) {
      const size_t team =
          kind == motion::kSearchPass ? std::min<size_t>(passes_[kind].group, kTeamSize) : 1;
      session_.launch(passes_[kind], pass.items * team, 1, layout_.setup, pass, frames_, inputs,
                      running.results->device);
    }
    session_.download(*running.results, task.results.size());
    running.fence = session_.submit();
    luma_.release_at(running.fence);
  }

  void finish(const motion::Task& task) override {
    session_.wait(running_.front().fence);
    // Metas may be kept for any time, so they get ordinary memory and not the scarce pinned kind.
    std::memcpy(task.results.data(), running_.front().results->host, task.results.size());
    running_.pop_front();
  }

  void reset() override {
    luma_.reset();
    session_.wait_until_idle();
    running_.clear();
    prepared_.reset();
  }

 private:
  struct Running {
    Lease results;
    DeviceSession::Fence fence = 0;
  };

  Buffer allocate_frames(int capacity) {
    const size_t each =
        size_t{1} * staged_stride_ * layout_.size.height + result_bytes(layout_, {});
    session_.require_memory(layout_.frames_bytes() + capacity * each);
    return session_.allocate(layout_.frames_bytes());
  }

  void prepare(int64_t frame) {
    const Planes& planes = layout_.setup.planes;
    const int offset = layout_.frame_offset(frame);
    session_.launch(pad_, planes.bytes / kBlock, 1, planes, luma_.take(1).buffer, staged_stride_,
                    frames_, offset);
    session_.launch(interpolate_, planes.bytes / kBlock, 1, planes, frames_, offset);
  }

  const motion::Layout layout_;
  const int staged_stride_;
  DeviceSession session_;
  Buffer frames_;
  ThreadPool pool_;
  LumaStage luma_;
  Kernel pad_;
  Kernel interpolate_;
  std::vector<Kernel> passes_;
  std::deque<Running> running_;
  std::optional<int64_t> prepared_;  ///< The next frame to pad and interpolate, once known.
};

}  // namespace

std::unique_ptr<motion::BackEnd> make_motion_back_end(const motion::Layout& layout,
                                                      const Resources& resources, int capacity) {
  return std::make_unique<DeviceMotion>(layout, resources, capacity);
}

std::shared_future<void> compile_motion(const Resources& resources) {
  return resources.compiler->prepare(kMotionProgram, resources);
}

}  // namespace cllookahead::opencl
