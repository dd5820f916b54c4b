#include "engine/lookahead/cpu/back_end.hpp"

#include <algorithm>
#include <cstring>
#include <deque>
#include <map>

#include "engine/core/host_memory.hpp"
#include "engine/core/thread_pool.hpp"
#include "engine/lookahead/cpu/analysis.hpp"
#include "engine/lookahead/cpu/export.hpp"
#include "engine/lookahead/geometry.hpp"
#include "engine/lookahead/slot_table.hpp"
#include "kernels/light.h"

namespace cllookahead::cpu {
namespace {

using namespace model;

class CpuLookahead final : public LookaheadBackEnd {
 public:
  CpuLookahead(const BackEndConfig& config, const Routines& routines)
      : fixed_point_(config.settings),
        geometry_(config.size),
        routines_(routines),
        profile_(config.threads == 1 ? config.profile : nullptr),
        slots_(config),
        propagate_in_(slots_.frame_slots(), amount_count(geometry_.base())),
        pool_(config.threads),
        analysis_(config, routines, slots_, pool_) {}

  void add_frame(int64_t frame, const LumaView& luma) override {
    slots_.add_frame(frame, luma);
    analysis_.forget(slots_.frame_slot(frame));
  }

  // A single thread gains nothing from batches. It computes each cost while its frames are in the
  // cache, and leaves sampled costs until they are needed.
  void prefetch(std::span<const CostKey> keys) override {
    if (pool_.threads() > 1) return run(slots_.claim(keys));
    for (const CostKey& key : keys) {
      if (!key.sampled) run(slots_.claim({&key, 1}));
    }
  }

  Totals cost(CostKey key) override {
    run(slots_.claim({&key, 1}));
    const int slot = slots_.cost_slot(key);
    if (std::ranges::count(background_.costs, slot, &CostJob::choices) > 0) finish_background();
    return analysis_.totals(slot);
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

  // Coarse searches and much of propagation keep few threads busy, so a finalization runs beside
  // the analysis of later frames.
  void begin_finalizing(const Finalization& finalization) override {
    FinalizationJobs jobs = slots_.claim(finalization, pool_);
    finish_background();
    // Later frames build on pyramids and on the vectors between neighbours.
    if (!jobs.missing.frames.empty() ||
        std::ranges::count(jobs.missing.searches, -1, &SearchJob::distance) > 0) {
      analysis_.run(jobs.missing);
    } else {
      background_ = std::move(jobs.missing);
    }
    finalizing_ = pool_.start(1, [this, jobs = std::move(jobs), window = finalization.window,
                                  &results = finalized_.emplace_back()](size_t) {
      analysis_.run(background_);
      std::fill_n(propagate_in_[0], window * amount_count(geometry_.base()), 0);
      if (jobs.extrapolation) extrapolate(*jobs.extrapolation);
      for (const auto& wave : jobs.waves) propagate_wave(wave);
      results = export_frames(jobs.exports);
    });
  }

  std::vector<BlockResults> finish_finalizing() override {
    if (finalized_.size() == 1) finish_background();
    std::vector<BlockResults> results = std::move(finalized_.front());
    finalized_.pop_front();
    return results;
  }

  void reset() override {
    finish_background();
    finalized_.clear();
    slots_.reset();
  }

 private:
  void run(const Work& work) {
    const auto is_in_background = [&](int search) {
      return std::ranges::count(background_.searches, search, &SearchJob::matches) > 0;
    };
    const auto must_wait = [&](const CostJob& job) {
      return is_in_background(job.forward) || is_in_background(job.backward);
    };
    if (std::ranges::any_of(jobs_of_kind(work.costs, false), must_wait)) finish_background();
    analysis_.run(work);
  }

  void finish_background() {
    finalizing_.wait();
    background_ = {};
  }

  [[nodiscard]] PlannedBlocks planned(const CostJob& job, size_t position, int duration) const {
    return {analysis_.inputs_of(job), analysis_.blocks().choices(job.choices),
            propagate_in_[position], duration};
  }

  void extrapolate(const ExtrapolateJob& job) {
    const StageTimer timer(profile_, "propagate");
    const Level& base = geometry_.base();
    const StatsArrays stats = analysis_.blocks().stats(job.cost.frame);
    const ChoiceArrays choices = analysis_.blocks().choices(job.cost.choices);
    for (int y = 0, block = 0; y < base.rows; ++y) {
      uint32_t* amounts = propagate_in_[job.position] + amount_index(base, 0, y);
      for (int x = 0; x < base.columns; ++x, ++block)
        amounts[x] = extrapolated_amount(stats[block], choices[block], job);
    }
  }

  // One task a target frame, so that no two threads add to the same amounts.
  void propagate_wave(const std::vector<PropagateJob>& wave) {
    const StageTimer timer(profile_, "propagate");
    std::map<int, std::vector<PropagateJob>> by_target;
    for (const PropagateJob& job : wave) by_target[job.target].push_back(job);
    pool_.run(by_target.size(), [&](size_t number) {
      for (const PropagateJob& job : std::next(by_target.begin(), number)->second) {
        routines_.propagate(planned(job.cost, job.source, job.duration), job.to_future != 0,
                            propagate_in_[job.target]);
      }
    });
  }

  void export_motion(const ExportJob& job, std::byte* results) const {
    const int blocks = geometry_.blocks();
    const auto array_at = [=](int offset) { return reinterpret_cast<Motion*>(results + offset); };
    for (int i = 0; i < kExportedSearches; ++i) {
      const ExportedSearch& search = job.searches[i];
      Motion* field = array_at(motion_array(geometry_.results, i));
      export_vectors(analysis_.blocks().matches(search.matches).motions, blocks, field);
      if (i != kToFuture)
        std::copy_n(field, blocks, array_at(geometry_.results.coding_motion) + i * blocks);
      if (!has_changed(search.light)) continue;
      if (i == kToPast && search.matches == job.searches[kToPrevious].matches) {
        std::copy_n(array_at(geometry_.results.motion), blocks, field);
      } else {
        routines_.discount_light({.frame = analysis_.pyramid(job.cost.frame),
                                  .reference = analysis_.pyramid(search.reference),
                                  .level = geometry_.base()},
                                 search.light, field);
      }
    }
  }

  std::vector<BlockResults> export_frames(const std::vector<ExportJob>& jobs) {
    const StageTimer timer(profile_, "export");
    std::vector<BlockResults> results(jobs.size());
    pool_.run(jobs.size(), [&](size_t position) {
      const ExportJob& job = jobs[position];
      auto bytes = results_.take();
      export_motion(job, bytes.get());
      export_blocks(planned(job.cost, position, job.duration), fixed_point_.propagation_strength,
                    geometry_.results, bytes.get());
      results[position] = geometry_.view_results(std::move(bytes));
    });
    return results;
  }

  const FixedPointSettings fixed_point_;
  const Geometry geometry_;
  const Routines& routines_;
  Profile* const profile_;  ///< Only on one thread, where stages do not overlap.
  SlotTable slots_;
  SlotArray<uint32_t> propagate_in_;
  BlockPool results_{static_cast<size_t>(geometry_.results.bytes)};
  std::vector<uint8_t> thumbnail_;
  std::deque<std::vector<BlockResults>> finalized_;
  Work background_;  ///< The searches and costs that `finalizing_` computes first.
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
