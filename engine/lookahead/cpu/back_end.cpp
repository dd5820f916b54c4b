#include "engine/lookahead/cpu/back_end.hpp"

#include <algorithm>
#include <cstring>
#include <deque>
#include <map>
#include <mutex>

#include "engine/core/host_memory.hpp"
#include "engine/core/thread_pool.hpp"
#include "engine/lookahead/cpu/finalizing.hpp"
#include "engine/lookahead/geometry.hpp"
#include "engine/lookahead/slot_table.hpp"
#include "kernels/lookahead/model.h"

namespace cllookahead::cpu {
namespace {

using namespace model;

/// With this many tasks each, threads finish a stage close together.
constexpr int kTasksPerThread = 6;
/// Fewer rows of blocks than this are not worth handing to a thread.
constexpr int kFewestRows = 4;

constexpr int kTop = kLevels - 1;

void pad_plane(uint8_t* plane, const Level& level) {
  const int width = level.columns * kBlock;
  const int height = level.rows * kBlock;
  for (int y = 0; y < height; ++y) {
    uint8_t* row = plane + y * level.stride;
    std::memset(row - kPad, row[0], kPad);
    std::memset(row + width, row[width - 1], kPad);
  }
  uint8_t* top = plane - kPad;
  uint8_t* bottom = top + (height - 1) * level.stride;
  for (int y = 1; y <= kPad; ++y) {
    std::memcpy(top - y * level.stride, top, level.stride);
    std::memcpy(bottom + y * level.stride, bottom, level.stride);
  }
}

/// A search as far as the level above the last.
struct CoarseSearch {
  Fade fade = no_fade();
  std::vector<Motion> field;
};

class CpuLookahead final : public LookaheadBackEnd {
 public:
  CpuLookahead(const BackEndConfig& config, const Routines& routines)
      : settings_(config.settings),
        tuning_(config.settings),
        geometry_(config.size),
        routines_(routines),
        profile_(config.threads == 1 ? config.profile : nullptr),
        slots_(config),
        lumas_(slots_.frame_slots()),
        moments_(slots_.frame_slots()),
        totals_(slots_.cost_slots()),
        frames_(slots_.frame_slots(), geometry_.frame_bytes),
        stats_(slots_.frame_slots(), geometry_.blocks()),
        received_(slots_.frame_slots(), geometry_.blocks()),
        matches_(slots_.search_slots(), geometry_.blocks()),
        sampled_matches_(slots_.search_slots(), geometry_.sampled_blocks()),
        choices_(slots_.choice_slots(), geometry_.blocks()),
        pool_(config.threads) {}

  void add_frame(int64_t frame, const LumaView& luma) override {
    slots_.add_frame(frame);
    lumas_[slots_.frame_slot(frame)] = luma;
  }

  // One thread gains nothing from batches. It takes each key while its frames are in the cache, and
  // saves the samples that are never asked for.
  void prefetch(std::span<const CostKey> keys) override {
    if (pool_.threads() > 1) return run(slots_.claim(keys));
    for (const CostKey& key : keys) {
      if (!key.sampled) cost(key);
    }
  }

  Totals cost(CostKey key) override {
    run(slots_.claim({&key, 1}));
    return totals_[slots_.cost_slot(key)];
  }

  std::span<const uint8_t> thumbnail(int64_t frame) override {
    cost({frame});
    const Level& base = geometry_.base();
    const uint8_t* picture = frames_[slots_.frame_slot(frame)] + geometry_.top().origin;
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
    run(jobs.missing);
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
  void run(const Work& work) {
    if (!work.frames.empty()) prepare(work.frames);
    search(jobs_of_kind(work.searches, false));
    choose_modes(jobs_of_kind(work.costs, false));
    estimate(jobs_of_kind(work.searches, true), jobs_of_kind(work.costs, true));
  }

  /// Calls `task(job, first row, end row)`, with the jobs cut into as few bands as keep all busy.
  template <typename Task>
  void for_each_band(size_t jobs, const Task& task) {
    if (jobs == 0) return;
    const int rows = geometry_.base().rows;
    const int wanted_tasks = pool_.threads() > 1 ? kTasksPerThread * pool_.threads() : 1;
    const int bands =
        std::min(divide_up(wanted_tasks, static_cast<int>(jobs)), divide_up(rows, kFewestRows));
    pool_.run(jobs * bands, [&](size_t number) {
      const int band = static_cast<int>(number % bands);
      task(number / bands, rows * band / bands, rows * (band + 1) / bands);
    });
  }

  void prepare(const std::vector<int64_t>& frames) {
    const auto slot = [&](size_t job) { return slots_.frame_slot(frames[job]); };
    {
      const StageTimer timer(profile_, "pyramid");
      for_each_band(frames.size(),
                    [&](size_t job, int first, int end) { halve(slot(job), first, end); });
      pool_.run(frames.size(), [&](size_t job) { complete_pyramid(slot(job)); });
    }
    const StageTimer timer(profile_, "intra");
    for_each_band(frames.size(), [&](size_t job, int first, int end) {
      for (int y = first; y < end; ++y) {
        routines_.intra_row(frames_[slot(job)], geometry_.base(), y, settings_.intra_modes,
                            stats_[slot(job)]);
      }
    });
  }

  void halve(int slot, int first, int end) const {
    const size_t stride = geometry_.staged_stride;
    // One row more than is filled, for the vector loads that run past the last.
    std::vector<uint8_t> source((kSourceBlock + 2) * stride);
    for (int y = first; y < end; ++y) {
      for (int row = 0; row <= kSourceBlock; ++row) {
        read_padded_row(lumas_[slot], y * kSourceBlock + row, {&source[row * stride], stride});
      }
      routines_.halve_row(source.data(), geometry_.staged_stride, geometry_.base(), y,
                          tuning_.aq_strength, frames_[slot], stats_[slot]);
    }
  }

  void complete_pyramid(int slot) {
    const auto& levels = geometry_.levels;
    for (int phase = 0; phase < kPhases; ++phase) {
      pad_plane(frames_[slot] + levels[0].origin + phase * levels[0].plane_bytes, levels[0]);
    }
    for (int level = 1; level < kLevels; ++level) {
      routines_.shrink(levels[level - 1], levels[level], frames_[slot]);
      pad_plane(frames_[slot] + levels[level].origin, levels[level]);
    }
    uint64_t sum = 0;
    uint64_t squares = 0;
    for (const BlockStats& block : std::span(stats_[slot], geometry_.blocks())) {
      sum += block.luma_sum;
      squares += block.luma_squares;
    }
    moments_[slot] = frame_moments(sum, squares, block_count(levels[0]));
  }

  [[nodiscard]] SearchPass pass_at(int level, const SearchJob& job, const Fade& fade) const {
    return {frames_[job.frame], frames_[job.reference], geometry_.levels[level], fade,
            settings_.lambda};
  }

  [[nodiscard]] Fade likely_fade(const SearchJob& job) const {
    return settings_.fade_weights ? estimate_fade(moments_[job.frame], moments_[job.reference])
                                  : no_fade();
  }

  [[nodiscard]] CoarseSearch search_coarsely(const SearchJob& job) const {
    CoarseSearch found{.field = std::vector<Motion>(block_count(geometry_.top()))};
    routines_.scan(pass_at(kTop, job, found.fade), tuning_.scan_radius, found.field.data());
    const Fade fade = likely_fade(job);
    if (is_fade(fade) && routines_.fade_helps(pass_at(kTop, job, fade), found.field.data())) {
      found.fade = fade;
      routines_.scan(pass_at(kTop, job, fade), tuning_.scan_radius, found.field.data());
    }
    for (const auto [level, shift] : kRefiningPasses) {
      std::vector<Motion> refined(block_count(geometry_.levels[level]));
      routines_.refine(pass_at(level, job, found.fade),
                       {found.field.data(), geometry_.levels[level + shift], shift},
                       refined.data());
      found.field = std::move(refined);
    }
    return found;
  }

  // A row is scored while its pixels are still in the cache. It needs only the row above, so tasks
  // that do not start at the top search that row again.
  void search_finely(const SearchJob& job, const CoarseSearch& coarse, int first, int end) const {
    const SearchPass pass = pass_at(0, job, coarse.fade);
    const auto field = std::make_unique_for_overwrite<Motion[]>(geometry_.blocks());
    for (int y = std::max(first - 1, 0); y < end; ++y) {
      const BlockRow row = row_in(all_rows(pass.level), y);
      routines_.refine_row_finely(pass, {coarse.field.data(), geometry_.levels[1], 1}, row,
                                  field.get());
      if (y >= first) routines_.score_row(pass, field.get(), row, matches_[job.matches]);
    }
  }

  void search(std::span<const SearchJob> jobs) {
    std::vector<CoarseSearch> coarse(jobs.size());
    {
      const StageTimer timer(profile_, "coarse search");
      pool_.run(jobs.size(), [&](size_t job) { coarse[job] = search_coarsely(jobs[job]); });
    }
    const StageTimer timer(profile_, "fine search");
    for_each_band(jobs.size(), [&](size_t job, int first, int end) {
      search_finely(jobs[job], coarse[job], first, end);
    });
    pool_.run(jobs.size(), [&](size_t job) {
      const Level& base = geometry_.base();
      for (int y = 0; y < base.rows; ++y) {
        routines_.price_row(base.columns, y > 0, matches_[jobs[job].matches] + y * base.columns);
      }
    });
  }

  /// The vectors from frame to frame, followed for some rows of a level.
  [[nodiscard]] std::vector<Motion> follow(const SearchJob& job, int index, RowSet rows) const {
    const Level& level = geometry_.levels[index];
    const int slots = static_cast<int>(slots_.frame_slots());
    std::vector<Motion> field(static_cast<size_t>(rows.count) * level.columns);
    for (int row = 0, y = rows.first; row < rows.count; ++row, y += rows.step) {
      for (int x = 0; x < level.columns; ++x) {
        field[row * level.columns + x] = clamp_motion(
            followed_motion(matches_[0], slots, job, geometry_.base(), index, x, y), level, x, y);
      }
    }
    return field;
  }

  void search_sample(const SearchJob& job) const {
    Fade fade = likely_fade(job);
    if (is_fade(fade) &&
        !routines_.fade_helps(pass_at(kTop, job, fade),
                              follow(job, kTop, all_rows(geometry_.top())).data())) {
      fade = no_fade();
    }
    const SearchPass pass = pass_at(0, job, fade);
    const std::vector<Motion> starts = follow(job, 0, geometry_.sample);
    std::vector<Motion> field(starts.size());
    Match* matches = sampled_matches_[job.matches];
    for (int index = 0; index < geometry_.sample.count; ++index) {
      const BlockRow row = row_in(geometry_.sample, index, true);
      routines_.refine_row_finely(pass, {starts.data(), geometry_.fine_source(true), 0}, row,
                                  field.data());
      routines_.score_row(pass, field.data(), row, matches);
      routines_.price_row(pass.level.columns, false, matches + index * pass.level.columns);
    }
  }

  void estimate(std::span<const SearchJob> searches, std::span<const CostJob> costs) {
    const StageTimer timer(profile_, "samples");
    pool_.run(searches.size(), [&](size_t job) { search_sample(searches[job]); });
    pool_.run(costs.size(), [&](size_t number) {
      const CostJob& job = costs[number];
      std::vector<Choice> choices(geometry_.base().columns);
      Totals sum{};
      for (int index = 0; index < geometry_.sample.count; ++index) {
        routines_.choose_row(inputs_of(job), row_in(geometry_.sample, index, true), choices.data(),
                             sum);
      }
      totals_[job.choices] = sum;
    });
  }

  [[nodiscard]] const Match* matches_in(int slot, bool sampled = false) const {
    if (slot == kNoSlot) return nullptr;
    return sampled ? sampled_matches_[slot] : matches_[slot];
  }

  [[nodiscard]] CostInputs inputs_of(const CostJob& job) const {
    return {.level = geometry_.base(),
            .stats = stats_[job.frame],
            .forward = matches_in(job.forward, job.sampled != 0),
            .backward = matches_in(job.backward, job.sampled != 0),
            .frame = frames_[job.frame],
            .past = frames_[job.past],
            .future = frames_[job.future],
            .past_weight = job.past_weight,
            .lambda = settings_.lambda};
  }

  void choose_modes(std::span<const CostJob> jobs) {
    const StageTimer timer(profile_, "modes");
    for (const CostJob& job : jobs) totals_[job.choices] = {};
    std::mutex totals_mutex;
    for_each_band(jobs.size(), [&](size_t job, int first, int end) {
      const CostInputs inputs = inputs_of(jobs[job]);
      Totals part{};
      for (int y = first; y < end; ++y) {
        routines_.choose_row(inputs, row_in(all_rows(inputs.level), y),
                             choices_[jobs[job].choices] + y * inputs.level.columns, part);
      }
      const std::lock_guard lock(totals_mutex);
      totals_[jobs[job].choices] += part;
    });
  }

  [[nodiscard]] PlannedBlocks planned(const CostJob& job, size_t position, int duration) const {
    return {inputs_of(job), choices_[job.choices], received_[position], duration};
  }

  // One task a target frame, so that no two threads add to the same amounts.
  void propagate_wave(const std::vector<PropagateJob>& wave) {
    const StageTimer timer(profile_, "propagate");
    std::map<int, std::vector<PropagateJob>> by_target;
    for (const PropagateJob& job : wave) by_target[job.target].push_back(job);
    pool_.run(by_target.size(), [&](size_t number) {
      for (const PropagateJob& job : std::next(by_target.begin(), number)->second) {
        propagate(planned(job.cost, job.source, job.duration), job.to_future != 0,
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
      export_blocks(planned(job.cost, position, job.duration), matches_in(job.previous),
                    tuning_.propagation_strength, geometry_.results, bytes.get());
      results[position] = geometry_.view_results(std::move(bytes));
    });
    return results;
  }

  const AnalysisSettings settings_;
  const Tuning tuning_;
  const Geometry geometry_;
  const Routines& routines_;
  Profile* const profile_;  ///< Only on one thread, where stages do not overlap.
  SlotTable slots_;
  std::vector<LumaView> lumas_;
  std::vector<Moments> moments_;
  std::vector<Totals> totals_;
  SlotArray<uint8_t> frames_;
  SlotArray<BlockStats> stats_;
  SlotArray<uint32_t> received_;
  SlotArray<Match> matches_;
  SlotArray<Match> sampled_matches_;
  SlotArray<Choice> choices_;
  BlockRecycler results_{static_cast<size_t>(geometry_.results.bytes)};
  std::vector<uint8_t> thumbnail_;
  std::deque<std::vector<BlockResults>> finalized_;
  ThreadPool pool_;
  ThreadPool::Tasks finalizing_;  ///< Of the newest finalization.
};

}  // namespace

std::unique_ptr<LookaheadBackEnd> make_lookahead_back_end(const BackEndConfig& config,
                                                          const Routines& routines) {
  require_host_memory(held_frame_bytes(config) + analysis_bytes(config));
  return std::make_unique<CpuLookahead>(config, routines);
}

}  // namespace cllookahead::cpu
