#include "engine/lookahead/opencl/stages.hpp"

#include <algorithm>

#include "engine/opencl/luma_stage.hpp"

namespace cllookahead::opencl {

using namespace model;

namespace {

/// One work-group refines this many blocks a work-item in less time than another launch takes.
constexpr size_t kBlocksPerItem = 2;

/// The kernels would wait for so many bytes about as long as it takes to keep them from waiting.
constexpr size_t kLongDownload = 256 << 10;

/// The scan's vectors come first. Each pass has room for those of `searches`.
CoarsePasses lay_out_passes(const Geometry& geometry, size_t searches) {
  CoarsePasses passes{};
  static_assert(std::size(passes.all) == kRefiningPasses.size());
  int start = 0;
  CoarsePass* pass = passes.all;
  for (const auto [index, shift] : kRefiningPasses) {
    const Level& source = geometry.levels[index + shift];
    const int source_start = start;
    start += static_cast<int>(searches) * block_count(source);
    *pass++ = {geometry.levels[index], source, shift, source_start, start};
  }
  return passes;
}

}  // namespace

Stages::Stages(DeviceSession& session, std::string_view program, const BackEndConfig& config,
               const SlotTable& slots)
    : session_(session),
      program_(program),
      settings_(config.settings),
      fixed_point_(config.settings),
      geometry_(config.size),
      frame_slots_(static_cast<int>(slots.frame_slots())),
      search_run_(static_cast<size_t>(config.batch) * 2 * config.span),
      passes_(lay_out_passes(geometry_, search_run_)),
      // The last rows of the last frame are read in whole words, which may end just past it.
      frames_(session.allocate(slots.frame_slots() * geometry_.frame_bytes + sizeof(cl_uint4))),
      stats_(session.allocate(slots.frame_slots() * geometry_.blocks() * sizeof(BlockStats))),
      moments_(session.allocate(slots.frame_slots() * sizeof(Moments))),
      matches_(session.allocate(slots.search_slots() * geometry_.blocks() * sizeof(Match))),
      sampled_matches_(
          session.allocate(slots.search_slots() * geometry_.sampled_blocks() * sizeof(Match))),
      choices_(session.allocate(slots.choice_slots() * geometry_.blocks() * sizeof(Choice))),
      propagate_in_(session.allocate(slots.frame_slots() * geometry_.blocks() * sizeof(cl_uint))),
      fades_(session.allocate(search_run_ * sizeof(Fade))),
      starts_(session.allocate((finest_pass().start + search_run_ * geometry_.blocks()) *
                               sizeof(Motion))),
      fine_(session.allocate(search_run_ * geometry_.blocks() * sizeof(Motion))) {}

Lease Stages::prepare(const std::vector<FrameJob>& jobs, Buffer staged) {
  const Table table = session_.upload_table(jobs);
  const size_t count = jobs.size();
  const Level& base = geometry_.base();
  const int frame_bytes = geometry_.frame_bytes;
  session_.launch(halve_, geometry_.blocks(), count, table, staged,
                  LumaStage::stride(geometry_.size), geometry_.size.width, geometry_.size.height,
                  frames_, frame_bytes, base, stats_, fixed_point_.aq_strength);
  Lease thumbnails = session_.lease(count * geometry_.blocks());
  const auto& levels = geometry_.levels;
  session_.launch(shrink_, block_count(geometry_.top()) * shrink_.group, count, table, frames_,
                  frame_bytes, base, levels[1], levels[2], levels[3], stats_, moments_,
                  thumbnails->device);
  session_.launch(intra_, geometry_.blocks(), count, table, frames_, frame_bytes, base, stats_,
                  settings_.intra_modes);
  return thumbnails;
}

void Stages::search(const std::vector<SearchJob>& jobs) {
  for (const bool sampled : {false, true}) {
    const std::span<const SearchJob> all = jobs_of_kind(jobs, sampled);
    for (size_t first = 0; first < all.size(); first += search_run_) {
      const auto run = all.subspan(first, std::min(search_run_, all.size() - first));
      const Table table = session_.upload_table(std::vector(run.begin(), run.end()));
      const Buffer fades =
          sampled ? start_from_chains(table, run.size()) : search_coarsely(table, run.size());
      search_finely(table, run.size(), fades, sampled);
    }
  }
}

Buffer Stages::search_coarsely(Table jobs, size_t count) {
  const Level& top = geometry_.top();
  const int frame_bytes = geometry_.frame_bytes;
  const int lambda = settings_.lambda;
  const Buffer moments = settings_.fade_weights ? moments_ : nullptr;
  session_.launch(scan_, block_count(top) * scan_.group, count, jobs, frames_, frame_bytes, top,
                  moments, lambda, fixed_point_.scan_radius, starts_, fine_);
  const auto is_large = [&](const CoarsePass& pass) {
    return static_cast<size_t>(block_count(pass.level)) >
           kBlocksPerItem * refine_small_levels_.group;
  };
  const CoarsePass* pass = std::find_if(passes_.all + 1, std::end(passes_.all), is_large);
  session_.launch(refine_small_levels_, 1, count, jobs, frames_, frame_bytes, moments, lambda,
                  passes_, static_cast<int>(pass - passes_.all), fine_, starts_, fades_);
  for (; pass != std::end(passes_.all); ++pass) {
    session_.launch(refine_, block_count(pass->level), count, jobs, frames_, frame_bytes, fades_,
                    lambda, *pass, starts_);
  }
  return fades_;
}

Buffer Stages::start_from_chains(Table jobs, size_t count) {
  const auto chain_vectors = [&](int index, RowSet rows) {
    const Level& level = geometry_.levels[index];
    session_.launch(chain_vectors_, static_cast<size_t>(rows.count) * level.columns, count, jobs,
                    matches_, frame_slots_, geometry_.base(), index, level, rows, starts_);
  };
  Buffer fades = nullptr;
  if (settings_.fade_weights) {
    chain_vectors(kLevels - 1, all_rows(geometry_.top()));
    fades = fades_;
    session_.launch(choose_fade_, 1, count, jobs, frames_, geometry_.frame_bytes, geometry_.top(),
                    moments_, starts_, fades);
  }
  chain_vectors(0, geometry_.sample);
  return fades;
}

void Stages::search_finely(Table jobs, size_t count, Buffer fades, bool sampled) {
  const Level& base = geometry_.base();
  const RowSet rows = geometry_.rows(sampled);
  const size_t blocks = static_cast<size_t>(rows.count) * base.columns;
  const Buffer matches = sampled ? sampled_matches_ : matches_;
  session_.launch(refine_finely_, blocks, count, jobs, frames_, geometry_.frame_bytes, base, rows,
                  fades, settings_.lambda, geometry_.fine_source(sampled), sampled ? 0 : 1, starts_,
                  sampled ? 0 : finest_pass().start, fine_);
  session_.launch(score_, blocks, count, jobs, frames_, geometry_.frame_bytes, base, rows, fades,
                  settings_.lambda, fine_, matches);
}

size_t Stages::groups_of_totals(bool sampled) const {
  const size_t blocks = sampled ? geometry_.sampled_blocks() : geometry_.blocks();
  return (blocks + choose_modes_.group - 1) / choose_modes_.group;
}

Lease Stages::choose_modes(const std::vector<CostJob>& jobs) {
  const Table table = session_.upload_table(jobs);
  size_t groups = 0;
  for (const CostJob& job : jobs) groups += groups_of_totals(job.sampled != 0);
  Lease totals = session_.lease(groups * sizeof(GroupTotals));
  int first_job = 0;
  int first_total = 0;
  for (const bool sampled : {false, true}) {
    const size_t count = jobs_of_kind(jobs, sampled).size();
    if (count == 0) continue;
    session_.launch(choose_modes_, groups_of_totals(sampled) * choose_modes_.group, count,
                    table.from(first_job), frames_, geometry_.frame_bytes, geometry_.base(),
                    geometry_.rows(sampled), stats_, sampled ? sampled_matches_ : matches_,
                    settings_.lambda, sampled ? nullptr : choices_, totals->device, first_total);
    first_job += static_cast<int>(count);
    first_total += static_cast<int>(count * groups_of_totals(sampled));
  }
  session_.download(*totals, groups * sizeof(GroupTotals));
  return totals;
}

void Stages::add_up(const std::vector<CostJob>& jobs, const Lease& groups,
                    std::span<Totals> by_slot) const {
  const auto* group = reinterpret_cast<const GroupTotals*>(groups->host);
  for (const CostJob& job : jobs) {
    Totals sum{};
    for (size_t left = groups_of_totals(job.sampled != 0); left > 0; --left) sum += *group++;
    by_slot[job.choices] = sum;
  }
}

void Stages::propagate(const FinalizationJobs& finalization, int window) {
  const auto& waves = finalization.waves;
  if (waves.empty()) return;
  session_.launch(start_propagation_, geometry_.blocks(), window,
                  finalization.extrapolation.value_or(kNoExtrapolation), geometry_.base(), stats_,
                  choices_, propagate_in_);
  std::vector<PropagateJob> jobs;
  for (const auto& wave : waves) jobs.insert(jobs.end(), wave.begin(), wave.end());
  const Table table = session_.upload_table(jobs);
  int first = 0;
  for (const auto& wave : waves) {
    session_.launch(propagate_, geometry_.blocks(), wave.size(), table.from(first),
                    geometry_.base(), stats_, matches_, choices_, propagate_in_);
    first += static_cast<int>(wave.size());
  }
}

std::vector<Lease> Stages::export_frames(const std::vector<ExportJob>& jobs, bool has_waves) {
  const Table table = session_.upload_table(jobs);
  std::vector<Lease> runs;
  for (size_t first = 0; first < jobs.size(); first += kExportRun) {
    const size_t count = std::min(kExportRun, jobs.size() - first);
    const Lease& results = runs.emplace_back(session_.lease(kExportRun * geometry_.results.bytes));
    session_.launch(export_blocks_, geometry_.blocks(), count, table.from(static_cast<int>(first)),
                    static_cast<int>(first), frames_, geometry_.frame_bytes, geometry_.base(),
                    stats_, matches_, choices_, has_waves ? propagate_in_ : nullptr,
                    fixed_point_.propagation_strength, geometry_.results, results->device);
    // A stream with no delay has no waves, and no later work for the download to hold up.
    const size_t bytes = count * geometry_.results.bytes;
    session_.download(*results, bytes, has_waves && bytes > kLongDownload);
  }
  return runs;
}

}  // namespace cllookahead::opencl
