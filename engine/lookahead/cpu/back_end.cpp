#include "engine/lookahead/cpu/back_end.hpp"

#include <algorithm>
#include <cstring>
#include <deque>
#include <map>
#include <utility>

#include "engine/core/host_memory.hpp"
#include "engine/core/thread_pool.hpp"
#include "engine/lookahead/cpu/analysis.hpp"
#include "engine/lookahead/cpu/export.hpp"
#include "engine/lookahead/geometry.hpp"
#include "engine/lookahead/slot_table.hpp"

namespace cllookahead::cpu {
namespace {

using namespace model;

class CpuLookahead final : public LookaheadBackEnd {
 public:
  CpuLookahead(const BackEndConfig& config, const Routines& routines)
      : tuning_(config.settings),
        geometry_(config.size),
        routines_(routines),
        profile_(config.threads == 1 ? config.profile : nullptr),
        slots_(config),
        received_(slots_.frame_slots(), geometry_.blocks()),
        pool_(config.threads),
        analysis_(config, routines, slots_, pool_) {}

  void add_frame(int64_t frame, const LumaView& luma) override {
    slots_.add_frame(frame);
    analysis_.set_luma(slots_.frame_slot(frame), luma);
  }

  // One thread gains nothing from batches. It takes a frame or a mini-GOP at a time, while that is
  // in the cache, and saves the samples that are never asked for.
  void prefetch(std::span<const CostKey> keys) override {
    if (pool_.threads() > 1) return analysis_.run(slots_.claim(keys));
    std::vector<CostKey> group;
    for (const CostKey& key : keys) {
      if (key.sampled) continue;
      group.push_back(key);
      if (key.future == 0) analysis_.run(slots_.claim(std::exchange(group, {})));
    }
  }

  Totals cost(CostKey key) override {
    analysis_.run(slots_.claim({&key, 1}));
    return analysis_.totals(slots_.cost_slot(key));
  }

  std::span<const uint8_t> thumbnail(int64_t frame) override {
    cost({frame});
    const Level& base = geometry_.base();
    const uint8_t* picture = analysis_.pyramid(slots_.frame_slot(frame)) + geometry_.top().origin;
    thumbnail_.resize(geometry_.blocks());
    for (int y = 0; y < base.rows; ++y) {
      std::memcpy(&thumbnail_[y * base.columns], picture + y * geometry_.top().stride,
                  base.columns);
    }
    return thumbnail_;
  }

  // Much of propagation is one chain, so it runs beside the analysis of later frames.
  void begin_finalizing(const Finalization& finalization) override {
    FinalizationJobs jobs = slots_.claim(finalization);
    analysis_.run(jobs.missing);
    finalizing_.wait();
    finalizing_ = pool_.start(1, [this, jobs = std::move(jobs), window = finalization.window,
                                  &results = finalized_.emplace_back()](size_t) {
      std::fill_n(received_[0], window * geometry_.blocks(), 0);
      for (const auto& wave : jobs.waves) propagate_wave(wave);
      results = export_frames(jobs.exports);
    });
  }

  std::vector<BlockResults> finish_finalizing() override {
    if (finalized_.size() == 1) finalizing_.wait();
    std::vector<BlockResults> results = std::move(finalized_.front());
    finalized_.pop_front();
    return results;
  }

  void reset() override {
    finalizing_.wait();
    finalized_.clear();
    slots_.reset();
  }

 private:
  [[nodiscard]] PlannedBlocks planned(const CostJob& job, size_t position, int duration) const {
    return {analysis_.inputs_of(job), analysis_.choices(job.choices), received_[position],
            duration};
  }

  // One task a target frame, so that no two threads add to the same amounts.
  void propagate_wave(const std::vector<PropagateJob>& wave) {
    const StageTimer timer(profile_, "propagate");
    std::map<int, std::vector<PropagateJob>> by_target;
    for (const PropagateJob& job : wave) by_target[job.target].push_back(job);
    pool_.run(by_target.size(), [&](size_t number) {
      for (const PropagateJob& job : std::next(by_target.begin(), number)->second) {
        routines_.propagate(planned(job.cost, job.source, job.duration), job.to_future != 0,
                            received_[job.target]);
      }
    });
  }

  std::vector<BlockResults> export_frames(const std::vector<ExportJob>& jobs) {
    const StageTimer timer(profile_, "export");
    std::vector<BlockResults> results(jobs.size());
    pool_.run(jobs.size(), [&](size_t position) {
      const ExportJob& job = jobs[position];
      auto bytes = results_.take();
      export_blocks(planned(job.cost, position, job.duration), analysis_.matches(job.previous),
                    tuning_.propagation_strength, geometry_.results, bytes.get());
      results[position] = geometry_.view_results(std::move(bytes));
    });
    return results;
  }

  const Tuning tuning_;
  const Geometry geometry_;
  const Routines& routines_;
  Profile* const profile_;  ///< Only on one thread, where stages do not overlap.
  SlotTable slots_;
  SlotArray<uint32_t> received_;
  BlockRecycler results_{static_cast<size_t>(geometry_.results.bytes)};
  std::vector<uint8_t> thumbnail_;
  std::deque<std::vector<BlockResults>> finalized_;
  ThreadPool pool_;
  Analysis analysis_;
  ThreadPool::Tasks finalizing_;  ///< Of the newest finalization.
};

}  // namespace

std::unique_ptr<LookaheadBackEnd> make_lookahead_back_end(const BackEndConfig& config,
                                                          const Routines& routines) {
  require_host_memory(held_frame_bytes(config) + analysis_bytes(config));
  return std::make_unique<CpuLookahead>(config, routines);
}

}  // namespace cllookahead::cpu
