#include "engine/lookahead/opencl/back_end.hpp"

#include <algorithm>
#include <cstring>
#include <deque>

#include "engine/core/host_memory.hpp"
#include "engine/lookahead/opencl/stages.hpp"
#include "engine/opencl/luma_stage.hpp"

namespace cllookahead::opencl {
namespace {

constexpr std::string_view kLookaheadProgram =
#include "kernels/lookahead_program.inc"
    ;

/// Beyond this many threads, copying to pinned memory is bound by the memory itself.
constexpr int kMostCopyThreads = 8;

/// One batch is being copied, one waits to be sent, and one is on its way.
constexpr int kStagedBatches = 3;

/// Work that the device has been given, and where its results will be.
struct Submission {
  Work work;
  std::vector<Lease> thumbnails;  ///< One for each batch of frames.
  Lease totals;
  std::vector<Lease> in_use;
  DeviceSession::Fence fence = 0;
};

struct Finalizing {
  size_t frames = 0;
  std::vector<Lease> results;
  std::vector<Lease> in_use;
  DeviceSession::Fence fence = 0;
};

class DeviceLookahead final : public LookaheadBackEnd {
 public:
  DeviceLookahead(const BackEndConfig& config, const Resources& resources)
      : geometry_(config.size),
        batch_(config.batch),
        slots_(config),
        session_(resources, config.eager),
        stages_(with_room(session_, config), kLookaheadProgram, config, slots_),
        pool_(std::min(config.threads, kMostCopyThreads)),
        luma_(session_, pool_, config.size, geometry_.staged_stride,
              std::min(kStagedBatches * config.batch, config.capacity), config.batch),
        copy_parts_(std::min(divide_up(pool_.threads(), config.batch), 4)),
        thumbnails_(slots_.frame_slots(), geometry_.blocks()),
        totals_(slots_.cost_slots()),
        submission_of_(slots_.cost_slots()) {}

  void add_frame(int64_t frame, const LumaView& luma) override {
    // Once a frame has a cost, its place in the ring is free.
    if (added_++ >= luma_.slots()) cost({frame - luma_.slots()});
    slots_.add_frame(frame);
    luma_.stage(frame, luma, copy_parts_);
  }

  void prefetch(std::span<const CostKey> keys) override { submit(slots_.claim(keys)); }

  Totals cost(CostKey key) override {
    prefetch({&key, 1});
    const int slot = slots_.cost_slot(key);
    while (retired_ < submission_of_[slot]) retire();
    return totals_[slot];
  }

  std::span<const uint8_t> thumbnail(int64_t frame) override {
    cost({frame});
    return {thumbnails_[slots_.frame_slot(frame)], geometry_.blocks()};
  }

  void begin_finalizing(const Finalization& finalization) override {
    FinalizationJobs jobs = slots_.claim(finalization);
    submit(std::move(jobs.missing));
    Finalizing& finalizing = finalizings_.emplace_back();
    finalizing.frames = jobs.exports.size();
    stages_.propagate(jobs.waves, finalization.window, finalizing.in_use);
    finalizing.results = stages_.export_frames(jobs.exports, finalizing.in_use);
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
    luma_.finish_copying();
    session_.wait_until_idle();
    retired_ += submissions_.size();
    submissions_.clear();
    finalizings_.clear();
    slots_.reset();
    added_ = 0;
  }

 private:
  static DeviceSession& with_room(DeviceSession& session, const BackEndConfig& config) {
    session.require_memory(analysis_bytes(config));
    require_host_memory(held_frame_bytes(config));
    return session;
  }

  /// How many of the work's frames are in the batch that starts with its `first`.
  [[nodiscard]] size_t batch_from(size_t first, const Work& work) const {
    return std::min(batch_, work.frames.size() - first);
  }

  Lease prepare(std::span<const int64_t> frames, std::vector<Lease>& in_use) {
    std::vector<model::FrameJob> jobs;
    for (const int64_t frame : frames) {
      jobs.push_back({slots_.frame_slot(frame), static_cast<int>(jobs.size())});
    }
    return stages_.prepare(jobs, luma_.upload(frames), in_use);
  }

  void submit(Work claimed) {
    if (claimed.empty()) return;
    Submission& submission = submissions_.emplace_back();
    const Work& work = submission.work = std::move(claimed);
    for (size_t first = 0; first < work.frames.size(); first += batch_) {
      const auto frames = std::span(work.frames).subspan(first, batch_from(first, work));
      submission.thumbnails.push_back(prepare(frames, submission.in_use));
    }
    stages_.search(work.searches, submission.in_use);
    submission.totals = stages_.choose_modes(work.costs, submission.in_use);
    for (size_t first = 0; first < work.frames.size(); first += batch_) {
      session_.receive(*submission.thumbnails[first / batch_],
                       batch_from(first, work) * geometry_.blocks());
    }
    session_.receive(*submission.totals, work.costs.size() * sizeof(Totals));
    submission.fence = session_.submit();
    luma_.release_at(submission.fence);
    for (const model::CostJob& job : work.costs) {
      submission_of_[job.choices] = retired_ + submissions_.size();
    }
  }

  /// Waits for the oldest submission and files its results.
  void retire() {
    const Submission& submission = submissions_.front();
    const Work& work = submission.work;
    session_.wait(submission.fence);
    for (size_t job = 0; job < work.frames.size(); ++job) {
      std::memcpy(thumbnails_[slots_.frame_slot(work.frames[job])],
                  submission.thumbnails[job / batch_]->host + job % batch_ * geometry_.blocks(),
                  geometry_.blocks());
    }
    for (size_t job = 0; job < work.costs.size(); ++job) {
      std::memcpy(&totals_[work.costs[job].choices], submission.totals->host + job * sizeof(Totals),
                  sizeof(Totals));
    }
    submissions_.pop_front();
    ++retired_;
  }

  const Geometry geometry_;
  const size_t batch_;
  SlotTable slots_;
  DeviceSession session_;
  Stages stages_;
  ThreadPool pool_;
  LumaStage luma_;
  const int copy_parts_;  ///< In a short batch, each frame is split among threads.
  SlotArray<uint8_t> thumbnails_;
  std::vector<Totals> totals_;
  std::vector<uint64_t> submission_of_;  ///< By cost slot, counted from 1.
  BlockRecycler results_{static_cast<size_t>(geometry_.results.bytes)};
  std::deque<Submission> submissions_;
  std::deque<Finalizing> finalizings_;
  uint64_t retired_ = 0;
  int64_t added_ = 0;
};

}  // namespace

std::unique_ptr<LookaheadBackEnd> make_lookahead_back_end(const BackEndConfig& config,
                                                          const Resources& resources) {
  return std::make_unique<DeviceLookahead>(config, resources);
}

}  // namespace cllookahead::opencl
