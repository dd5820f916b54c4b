#include "engine/lookahead/opencl/back_end.hpp"

#include <algorithm>
#include <cstring>
#include <deque>

#include "engine/core/host_memory.hpp"
#include "engine/core/pacing.hpp"
#include "engine/lookahead/opencl/grouped_back_end.hpp"
#include "engine/lookahead/opencl/stages.hpp"
#include "engine/opencl/background_compiler.hpp"
#include "engine/opencl/luma_stage.hpp"

namespace cllookahead::opencl {
namespace {

constexpr std::string_view kLookaheadProgram =
#include "kernels/lookahead_program.inc"
    ;

/// Beyond this many threads, copying to pinned memory is bound by the memory itself.
constexpr int kMaxCopyThreads = 8;

/// One batch is being copied, one waits to be sent, and two are on their way.
constexpr int kStagedBatches = 4;

constexpr int kGatheredFrames = 8;

struct Thumbnails {
  Lease memory;
  size_t count = 0;
};

/// Work that the device has been given, and where its results will be.
struct Submission {
  Work work;
  std::vector<Thumbnails> thumbnails;  ///< Of `work.frames`, one entry for each upload.
  Lease totals;
  DeviceSession::Fence fence = 0;
};

struct Finalizing {
  size_t frames = 0;
  std::vector<Lease> results;
  DeviceSession::Fence fence = 0;
};

class DeviceLookahead final : public LookaheadBackEnd {
 public:
  DeviceLookahead(const BackEndConfig& config, const Resources& resources, int staged_frames)
      : geometry_(config.size),
        batch_(config.batch),
        slots_(config),
        session_(resources),
        stages_(with_room(session_, config), kLookaheadProgram, config, slots_),
        pool_(std::min(config.threads, kMaxCopyThreads)),
        luma_(session_, pool_, config.size, std::min(staged_frames, config.capacity), config.batch),
        copy_parts_(std::min(divide_up(pool_.threads(), config.batch), LumaStage::kMaxCopyParts)),
        thumbnails_(slots_.frame_slots(), geometry_.blocks()),
        totals_(slots_.cost_slots()),
        submission_of_(slots_.cost_slots()) {
    // Pin the export buffers now: pinning them in mid-stream would make other live streams late.
    std::vector<Lease> exports(resources.live ? config.capacity / Stages::kExportRun + 1 : 0);
    for (Lease& run : exports) run = session_.lease(Stages::kExportRun * geometry_.results.bytes);
  }

  void add_frame(int64_t frame, const LumaView& luma) override {
    // The upload slot is reused, so wait until the frame that had it has been analysed.
    if (added_++ >= luma_.slots()) await({frame - luma_.slots()});
    luma_.stage(luma, copy_parts_);
    slots_.add_frame(frame, luma);
    ++gathered_frames_;
  }

  void prefetch(std::span<const CostKey> keys) override {
    gathered_.insert(gathered_.end(), keys.begin(), keys.end());
    // Keys that come with no new frame are for planning, and are needed at once.
    if (gathered_frames_ > 0 && gathered_frames_ < batch_) return;
    submit_gathered();
    luma_.send_ahead();
  }

  Totals cost(CostKey key) override {
    submit_gathered();
    return await(key);
  }

  std::span<const uint8_t> thumbnail(int64_t frame) override {
    cost({frame});
    return {thumbnails_[slots_.frame_slot(frame)], geometry_.blocks()};
  }

  void begin_finalizing(const Finalization& finalization) override {
    submit_gathered();
    FinalizationJobs jobs = slots_.claim(finalization, pool_);
    submit(std::move(jobs.missing));
    Finalizing& finalizing = finalizings_.emplace_back();
    finalizing.frames = jobs.exports.size();
    stages_.propagate(jobs, finalization.window);
    finalizing.results = stages_.export_frames(jobs.exports, !jobs.waves.empty());
    finalizing.fence = session_.submit();
  }

  std::vector<BlockResults> finish_finalizing() override {
    const Finalizing& finalizing = finalizings_.front();
    session_.wait(finalizing.fence);
    // Metas may be kept for any time, so they get ordinary memory and not the scarce pinned kind.
    std::vector<BlockResults> results(finalizing.frames);
    pool_.run(results.size(), [&](size_t frame) {
      const size_t size = geometry_.results.bytes;
      auto bytes = results_.take();
      const Lease& run = finalizing.results[frame / Stages::kExportRun];
      std::memcpy(bytes.get(), run->host + frame % Stages::kExportRun * size, size);
      results[frame] = geometry_.view_results(std::move(bytes));
    });
    finalizings_.pop_front();
    return results;
  }

  void reset() override {
    luma_.reset();
    session_.wait_until_idle();
    retired_ += submissions_.size();
    submissions_.clear();
    finalizings_.clear();
    slots_.reset();
    gathered_.clear();
    added_ = gathered_frames_ = 0;
  }

 private:
  static DeviceSession& with_room(DeviceSession& session, const BackEndConfig& config) {
    session.require_memory(analysis_bytes(config));
    require_host_memory(held_frame_bytes(config));
    return session;
  }

  void submit_gathered() {
    gathered_frames_ = 0;
    if (gathered_.empty()) return;
    submit(slots_.claim(gathered_));
    gathered_.clear();
  }

  const Totals& await(CostKey key) {
    submit(slots_.claim({&key, 1}));
    const int slot = slots_.cost_slot(key);
    while (retired_ < submission_of_[slot]) retire();
    return totals_[slot];
  }

  /// Uploads and prepares one or more of `frames`, from the first on, and returns their thumbnails.
  Thumbnails prepare(std::span<const int64_t> frames) {
    const LumaStage::Run run = luma_.take(static_cast<int>(frames.size()));
    std::vector<model::FrameJob> jobs;
    jobs.reserve(run.frames);
    for (int i = 0; i < run.frames; ++i)
      jobs.push_back({slots_.frame_slot(frames[i]), run.first + i});
    return {stages_.prepare(jobs, run.buffer), jobs.size()};
  }

  void submit(Work claimed) {
    if (claimed.empty()) return;
    Submission& submission = submissions_.emplace_back();
    const Work& work = submission.work = std::move(claimed);
    for (std::span frames = work.frames; !frames.empty();) {
      submission.thumbnails.push_back(prepare(frames));
      frames = frames.subspan(submission.thumbnails.back().count);
    }
    stages_.search(work.searches);
    submission.totals = stages_.choose_modes(work.costs);
    for (const auto& [memory, count] : submission.thumbnails) {
      session_.download(*memory, count * geometry_.blocks());
    }
    submission.fence = session_.submit();
    luma_.release_at(submission.fence);
    for (const model::CostJob& job : work.costs) {
      submission_of_[job.choices] = retired_ + submissions_.size();
    }
  }

  /// Waits for the oldest submission, and copies its thumbnails and totals to their slots.
  void retire() {
    const Submission& submission = submissions_.front();
    const Work& work = submission.work;
    session_.wait(submission.fence);
    auto frame = work.frames.begin();
    for (const auto& [memory, count] : submission.thumbnails) {
      for (size_t job = 0; job < count; ++job) {
        std::memcpy(thumbnails_[slots_.frame_slot(*frame++)],
                    memory->host + job * geometry_.blocks(), geometry_.blocks());
      }
    }
    stages_.add_up(work.costs, submission.totals, totals_);
    submissions_.pop_front();
    ++retired_;
  }

  const Geometry geometry_;
  const int batch_;
  SlotTable slots_;
  DeviceSession session_;
  Stages stages_;
  ThreadPool pool_;
  LumaStage luma_;
  const int copy_parts_;  ///< In a short batch, each frame is split among threads.
  SlotArray<uint8_t> thumbnails_;
  std::vector<Totals> totals_;
  std::vector<uint64_t> submission_of_;  ///< For each cost slot, its submission's number, from 1.
  BlockPool results_{static_cast<size_t>(geometry_.results.bytes)};
  std::deque<Submission> submissions_;
  std::deque<Finalizing> finalizings_;
  uint64_t retired_ = 0;
  int64_t added_ = 0;
  std::vector<CostKey> gathered_;  ///< Prefetched, and not yet submitted.
  int gathered_frames_ = 0;
};

}  // namespace

std::unique_ptr<LookaheadBackEnd> make_lookahead_back_end(const BackEndConfig& config,
                                                          const Resources& resources) {
  if (config.is_instant) return make_grouped_back_end(kLookaheadProgram, config, resources);
  if (!resources.live) {
    return std::make_unique<DeviceLookahead>(config, resources, kStagedBatches * config.batch);
  }
  // Frames come one by one, but their costs are wanted only now and then. Gathering them adds no
  // delay, and saves most of the launches, which are what limits the streams on a device.
  BackEndConfig gathering = config;
  gathering.batch = std::min(frames_like_1080p(kGatheredFrames, config.size), config.capacity);
  gathering.threads = std::min(config.threads, 2);
  return std::make_unique<DeviceLookahead>(gathering, resources, gathering.batch + 2);
}

std::shared_future<void> compile_lookahead(const Resources& resources) {
  return resources.compiler->prepare(kLookaheadProgram, resources);
}

}  // namespace cllookahead::opencl
