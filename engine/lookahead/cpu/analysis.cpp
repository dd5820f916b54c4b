#include "engine/lookahead/cpu/analysis.hpp"

#include <algorithm>
#include <map>

#include "kernels/lookahead/model.h"

namespace cllookahead::cpu {
namespace {

using namespace model;

/// With this many tasks each, threads finish a stage close together.
constexpr int kTasksPerThread = 3;
/// Fewer rows of blocks than this are not worth handing to a thread.
constexpr int kMinRows = 4;

constexpr int kTop = kLevels - 1;

/// Scoring a row needs the vectors above it, and counting its bits needs the scored row above it.
/// So the first two rows of a band must wait for the band before.
int waiting_rows(int first_row) { return first_row > 0 ? 2 : 0; }

}  // namespace

Analysis::Analysis(const BackEndConfig& config, const Routines& routines, const SlotTable& slots,
                   ThreadPool& pool)
    : settings_(config.settings),
      fixed_point_(config.settings),
      geometry_(config.size),
      routines_(routines),
      slots_(slots),
      pool_(pool),
      profile_(config.threads == 1 ? config.profile : nullptr),
      moments_(slots.frame_slots()),
      totals_(slots.cost_slots()),
      frames_(slots.frame_slots(), geometry_.frame_bytes),
      row_sums_(slots.frame_slots(), geometry_.base().rows),
      blocks_(slots, geometry_) {}

void Analysis::run(const Work& work) {
  if (work.empty()) return;
  blocks_.make_room(work);
  build_pyramids(work.frames);

  std::vector<Search> searches;
  for (const SearchJob& job : jobs_of_kind(work.searches, false)) searches.push_back({.job = job});
  // A coarse search cannot be split, so the intra costs fill the other threads meanwhile.
  const std::vector<Band> intra = bands_of(work.frames.size());
  pool_.run(searches.size() + intra.size(), [&](size_t task) {
    if (task < searches.size()) return search_coarsely(searches[task]);
    const Band& band = intra[task - searches.size()];
    cost_intra(slots_.frame_slot(work.frames[band.owner]), band);
  });

  for (const CostJob& job : work.costs) totals_[job.choices] = {};
  const std::vector<Group> groups = group_jobs(searches, jobs_of_kind(work.costs, false));
  const std::vector<Band> bands = bands_of(groups.size());
  for (const auto stage : {&Analysis::start_band, &Analysis::join_band}) {
    const StageTimer timer(profile_, "fine search, modes");
    pool_.run(bands.size(),
              [&](size_t task) { (this->*stage)(groups[bands[task].owner], bands[task]); });
  }

  const StageTimer timer(profile_, "samples");
  const auto sampled_searches = jobs_of_kind(work.searches, true);
  pool_.run(sampled_searches.size(), [&](size_t job) { search_sample(sampled_searches[job]); });
  const auto sampled_costs = jobs_of_kind(work.costs, true);
  pool_.run(sampled_costs.size(), [&](size_t job) { cost_sample(sampled_costs[job]); });
}

CostInputs Analysis::inputs_of(const CostJob& job) const {
  return {.level = geometry_.base(),
          .stats = blocks_.stats(job.frame),
          .forward = blocks_.matches(job.forward, job.sampled != 0),
          .backward = blocks_.matches(job.backward, job.sampled != 0),
          .frame = frames_[job.frame],
          .past = frames_[job.past],
          .future = frames_[job.future],
          .past_weight = job.past_weight,
          .lambda = settings_.lambda};
}

// A cost needs only its own frame's searches, so groups do not depend on each other.
std::vector<Analysis::Group> Analysis::group_jobs(std::span<Search> searches,
                                                  std::span<const CostJob> costs) {
  std::vector<Group> groups;
  std::map<int, size_t> group_of_frame;
  bool ended = true;
  const auto group_of = [&](int frame, bool is_b) -> Group& {
    if (!group_of_frame.contains(frame)) {
      if (ended) groups.emplace_back();
      group_of_frame[frame] = groups.size() - 1;
      ended = !is_b;
    }
    return groups[group_of_frame[frame]];
  };
  for (const CostJob& job : costs)
    group_of(job.frame, job.backward != kNoSlot).costs.push_back(job);
  for (Search& search : searches) group_of(search.job.frame, false).searches.push_back(&search);
  return groups;
}

// Splits each frame or group into the fewest bands that keep all threads busy.
std::vector<Analysis::Band> Analysis::bands_of(size_t owners) const {
  const int rows = geometry_.base().rows;
  const int wanted_tasks = pool_.threads() > 1 ? kTasksPerThread * pool_.threads() : 1;
  std::vector<Band> bands;
  for (size_t owner = 0; owner < owners; ++owner) {
    const int count =
        std::min(divide_up(wanted_tasks, static_cast<int>(owners)), std::max(rows / kMinRows, 1));
    for (int i = 0; i < count; ++i)
      bands.push_back({owner, rows * i / count, rows * (i + 1) / count});
  }
  return bands;
}

SearchPass Analysis::pass_at(int level, const SearchJob& job, const Fade& fade) const {
  return {frames_[job.frame], frames_[job.reference], geometry_.levels[level], fade,
          settings_.lambda};
}

Fade Analysis::likely_fade(const SearchJob& job) const {
  return settings_.fade_weights ? estimate_fade(moments_[job.frame], moments_[job.reference])
                                : no_fade();
}

void Analysis::build_pyramids(std::span<const int64_t> frames) {
  const StageTimer timer(profile_, "pyramid");
  const auto pyramid_in = [&](int slot) {
    return Pyramid{routines_, geometry_, frames_[slot], blocks_.stats(slot), row_sums_[slot]};
  };
  const std::vector<Band> bands = bands_of(frames.size());
  pool_.run(bands.size(), [&](size_t task) {
    const int64_t frame = frames[bands[task].owner];
    pyramid_in(slots_.frame_slot(frame))
        .halve(slots_.luma(frame), fixed_point_.aq_strength, bands[task].first, bands[task].end);
  });
  pool_.run(frames.size(), [&](size_t task) {
    const int slot = slots_.frame_slot(frames[task]);
    moments_[slot] = pyramid_in(slot).complete();
  });
}

void Analysis::cost_intra(int frame_slot, const Band& band) const {
  const StageTimer timer(profile_, "intra");
  for (int y = band.first; y < band.end; ++y) {
    routines_.intra_row(frames_[frame_slot], geometry_.base(), y, settings_.intra_modes,
                        blocks_.stats(frame_slot).intra_costs);
  }
}

void Analysis::search_coarsely(Search& search) const {
  const StageTimer timer(profile_, "coarse search");
  const SearchJob& job = search.job;
  MotionField field(geometry_.top().columns, geometry_.top().rows);
  search.fade = no_fade();
  routines_.scan(pass_at(kTop, job, search.fade), fixed_point_.scan_radius, field);
  const Fade fade = likely_fade(job);
  if (is_fade(fade) && routines_.fade_helps(pass_at(kTop, job, fade), field)) {
    search.fade = fade;
    routines_.scan(pass_at(kTop, job, fade), fixed_point_.scan_radius, field);
  }
  for (const auto [level, shift] : kRefiningPasses) {
    MotionField refined(geometry_.levels[level].columns, geometry_.levels[level].rows);
    routines_.refine(pass_at(level, job, search.fade), {field, shift}, refined);
    field = std::move(refined);
  }
  search.coarse = std::move(field);
  search.fine = MotionField(geometry_.base().columns, geometry_.base().rows);
}

void Analysis::start_band(const Group& group, const Band& band) {
  std::vector<Totals> sums(group.costs.size());
  for (int y = band.first; y < band.end; ++y) {
    for (Search* search : group.searches) {
      routines_.refine_row_finely(pass_at(0, search->job, search->fade), {search->coarse, 1},
                                  row_in(all_rows(geometry_.base()), y), search->fine);
      if (y == 0 || y > band.first) score_row(*search, y);
    }
    if (y >= band.first + waiting_rows(band.first)) finish_row(group, y, sums);
  }
  add_totals(group, sums);
}

void Analysis::join_band(const Group& group, const Band& band) {
  if (band.first == 0) return;
  for (const Search* search : group.searches) score_row(*search, band.first);
  std::vector<Totals> sums(group.costs.size());
  for (int row = 0; row < waiting_rows(band.first); ++row)
    finish_row(group, band.first + row, sums);
  add_totals(group, sums);
}

void Analysis::score_row(const Search& search, int y) const {
  routines_.score_row(pass_at(0, search.job, search.fade), search.fine,
                      row_in(all_rows(geometry_.base()), y), blocks_.matches(search.job.matches));
}

void Analysis::finish_row(const Group& group, int y, std::span<Totals> sums) const {
  const Level& base = geometry_.base();
  for (const Search* search : group.searches) {
    routines_.count_bits_row(base.columns, y > 0,
                             blocks_.matches(search->job.matches) + y * base.columns);
  }
  for (size_t i = 0; i < group.costs.size(); ++i) {
    const CostJob& job = group.costs[i];
    routines_.choose_row(inputs_of(job), row_in(all_rows(base), y),
                         blocks_.choices(job.choices) + y * base.columns, sums[i]);
  }
}

void Analysis::add_totals(const Group& group, std::span<const Totals> sums) {
  const std::lock_guard lock(totals_mutex_);
  for (size_t i = 0; i < sums.size(); ++i) totals_[group.costs[i].choices] += sums[i];
}

// The starting vectors of a sampled search, for `rows` of pyramid level `index`.
MotionField Analysis::chain_vectors(const SearchJob& job, int index, RowSet rows) const {
  // A frame's search in the previous frame has the frame's own slot.
  const int slots = static_cast<int>(slots_.frame_slots());
  std::vector<const Motion*> steps(std::abs(job.distance));
  for (int i = 0; i < std::ssize(steps); ++i) {
    steps[i] =
        blocks_.matches((job.frame + (job.distance > 0 ? i + 1 : slots - i)) % slots).motions;
  }
  const Level& level = geometry_.levels[index];
  MotionField field(level.columns, rows.count);
  for (int row = 0; row < rows.count; ++row) {
    routines_.chain_row({steps, job.distance > 0 ? -1 : 1, geometry_.base()}, level, index,
                        row_in(rows, row).y, field.row(row));
    field.repeat_ends(row);
  }
  return field;
}

void Analysis::search_sample(const SearchJob& job) const {
  Fade fade = likely_fade(job);
  if (is_fade(fade) && !routines_.fade_helps(pass_at(kTop, job, fade),
                                             chain_vectors(job, kTop, all_rows(geometry_.top())))) {
    fade = no_fade();
  }
  const SearchPass pass = pass_at(0, job, fade);
  const MotionField starts = chain_vectors(job, 0, geometry_.sample);
  MotionField field(pass.level.columns, geometry_.sample.count);
  const MatchArrays matches = blocks_.matches(job.matches, true);
  for (int index = 0; index < geometry_.sample.count; ++index) {
    const BlockRow row = row_in(geometry_.sample, index, true);
    routines_.refine_row_finely(pass, {starts, 0}, row, field);
    routines_.score_row(pass, field, row, matches);
    routines_.count_bits_row(pass.level.columns, false, matches + index * pass.level.columns);
  }
}

void Analysis::cost_sample(const CostJob& job) {
  std::vector<uint16_t> costs(geometry_.base().columns);
  std::vector<uint16_t> modes(costs.size());
  Totals sum{};
  for (int index = 0; index < geometry_.sample.count; ++index) {
    routines_.choose_row(inputs_of(job), row_in(geometry_.sample, index, true),
                         {costs.data(), modes.data()}, sum);
  }
  totals_[job.choices] = sum;
}

}  // namespace cllookahead::cpu
