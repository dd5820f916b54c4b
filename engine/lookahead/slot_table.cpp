#include "engine/lookahead/slot_table.hpp"

#include <algorithm>
#include <stdexcept>
#include <utility>

namespace cllookahead {
namespace {

using model::kNoSlot;

/// How many pairs of distances add up to less than `span`.
constexpr int pairs_below(int span) { return span * (span + 1) / 2; }

template <typename Job>
void put_sampled_last(std::vector<Job>& jobs) {
  std::stable_partition(jobs.begin(), jobs.end(), [](const Job& job) { return job.sampled == 0; });
}

}  // namespace

SlotTable::SlotTable(const BackEndConfig& config, int seat, int seats)
    : capacity_(config.capacity),
      first_slot_(seat * capacity_),
      frame_slots_(seats * capacity_),
      span_(config.span),
      weighted_bipred_(config.settings.weighted_bipred),
      searched_(2 * frame_slots() * 2 * span_),
      costed_(2 * frame_slots() * pairs_below(span_ + 1)),
      lumas_(frame_slots()),
      lights_(frame_slots()) {}

// Slots of one kind lie together, so the memory of a kind that is never asked for stays untouched.
int SlotTable::cost_slot(CostKey key) const {
  if (key.past < 0 || key.future < 0 || key.past + key.future > span_ ||
      key.frame - key.past < oldest_ || key.frame + key.future >= end_) {
    throw std::logic_error("a cost was asked for outside the back end's window");
  }
  const int kind =
      pairs_below(key.past + key.future) + key.future + (key.sampled ? pairs_below(span_ + 1) : 0);
  return kind * frame_slots_ + frame_slot(key.frame);
}

int SlotTable::search_slot(int64_t frame, int distance) const {
  if (distance == 0) return kNoSlot;
  return (distance < 0 ? -distance - 1 : span_ + distance - 1) * frame_slots_ + frame_slot(frame);
}

void SlotTable::add_frame(int64_t frame, const LumaView& luma) {
  lumas_[frame_slot(frame)] = luma;
  if (end_ == 0) oldest_ = prepared_end_ = frame;
  end_ = frame + 1;
  oldest_ = std::max(oldest_, end_ - capacity_);
  prepared_end_ = std::max(prepared_end_, oldest_);
  for (auto* done : {&searched_, &costed_}) {
    for (size_t slot = frame_slot(frame); slot < done->size(); slot += frame_slots_)
      (*done)[slot] = 0;
  }
}

model::CostJob SlotTable::cost_job(CostKey key) const {
  const int span = key.past + key.future;
  const bool blends = key.past > 0 && key.future > 0;
  const int position = blends ? (256 * key.past + span / 2) / span : 0;
  return {.frame = frame_slot(key.frame),
          .past = frame_slot(key.frame - key.past),
          .future = frame_slot(key.frame + key.future),
          .forward = search_slot(key.frame, -key.past),
          .backward = search_slot(key.frame, key.future),
          .choices = cost_slot(key),
          .past_weight = weighted_bipred_ ? 64 - (position + 2) / 4 : 32,
          .sampled = key.sampled ? 1 : 0};
}

void SlotTable::reset() {
  sampling_.wait();
  oldest_ = end_ = prepared_end_ = sampled_end_ = 0;
}

// The newest frames are seldom final yet, so they are sampled in the background.
void SlotTable::sample_light(int64_t last_needed, ThreadPool& pool) {
  sampling_.wait();
  const int64_t first = std::max(std::exchange(sampled_end_, end_), oldest_);
  const auto sample = [this, first](size_t i) {
    const int slot = frame_slot(first + static_cast<int64_t>(i));
    lights_[slot] = LightSample(lumas_[slot]);
  };
  if (last_needed >= first) return pool.run(end_ - first, sample);
  sampling_ = pool.start(end_ - first, sample);
}

model::ExportedSearch SlotTable::exported_search(int64_t frame, int distance) const {
  if (distance == 0) return {.matches = kNoSlot};
  const int reference = frame_slot(frame + distance);
  return {.matches = search_slot(frame, distance),
          .reference = reference,
          .light = lights_[frame_slot(frame)].against(lights_[reference])};
}

void SlotTable::claim_search(int64_t frame, int distance, bool sampled, Work& work) {
  const int slot = search_slot(frame, distance);
  if (slot == kNoSlot || std::exchange(searched_[slot + (sampled ? search_slots() : 0)], 1) != 0) {
    return;
  }
  // A sampled search starts from the chain of vectors between neighbouring frames.
  for (int step = 1; sampled && step <= std::abs(distance); ++step) {
    claim_search(frame + std::min(distance, 0) + step, -1, false, work);
  }
  work.searches.push_back({.frame = frame_slot(frame),
                           .reference = frame_slot(frame + distance),
                           .matches = slot,
                           .distance = distance,
                           .sampled = sampled ? 1 : 0});
}

void SlotTable::claim_cost(CostKey key, Work& work) {
  if (std::exchange(costed_[cost_slot(key)], 1) != 0) return;
  while (prepared_end_ <= key.frame + key.future) work.frames.push_back(prepared_end_++);
  claim_search(key.frame, -key.past, key.sampled, work);
  claim_search(key.frame, key.future, key.sampled, work);
  work.costs.push_back(cost_job(key));
}

Work SlotTable::claim(std::span<const CostKey> keys) {
  Work work;
  for (const CostKey& key : keys) claim_cost(key, work);
  put_sampled_last(work.searches);
  put_sampled_last(work.costs);
  return work;
}

FinalizationJobs SlotTable::claim(const Finalization& finalization, ThreadPool& pool) {
  FinalizationJobs jobs;
  for (const CostKey& key : finalization.costs) claim_cost(key, jobs.missing);
  if (finalization.extrapolation) {
    const auto& [source, odds, horizon] = *finalization.extrapolation;
    claim_cost(source.key, jobs.missing);
    jobs.extrapolation = {cost_job(source.key), finalization.window - 1, source.duration, odds,
                          horizon};
  }
  for (const auto& wave : finalization.waves) {
    auto& wave_jobs = jobs.waves.emplace_back();
    for (const PropagateStep& step : wave) {
      const auto& [key, duration] = step.source;
      claim_cost(key, jobs.missing);
      wave_jobs.push_back({.cost = cost_job(key),
                           .source = static_cast<int>(key.frame - finalization.first()),
                           .target = static_cast<int>(step.target() - finalization.first()),
                           .to_future = step.to_future,
                           .duration = duration});
    }
  }
  for (const auto& [key, duration] : finalization.frames) {
    const int previous = key.frame > 0 ? 1 : 0;
    claim_cost(key, jobs.missing);
    claim_cost({key.frame, previous}, jobs.missing);
    const bool is_last = jobs.extrapolation && std::ssize(jobs.exports) == finalization.window - 1;
    jobs.exports.push_back(
        {.cost = cost_job(key),
         .duration = duration,
         .extrapolation = is_last ? *jobs.extrapolation : model::kNoExtrapolation});
  }
  const CostKey& last = finalization.frames.back().key;
  sample_light(last.frame + last.future, pool);
  pool.run(jobs.exports.size(), [&](size_t i) {
    const CostKey& key = finalization.frames[i].key;
    const int previous = key.frame > 0 ? 1 : 0;
    auto& searches = jobs.exports[i].searches;
    searches[model::kToPrevious] = exported_search(key.frame, -previous);
    searches[model::kToPast] =
        key.past == previous ? searches[model::kToPrevious] : exported_search(key.frame, -key.past);
    searches[model::kToFuture] = exported_search(key.frame, key.future);
  });
  return jobs;
}

size_t analysis_bytes(const BackEndConfig& config) {
  const Geometry geometry(config.size);
  const size_t block_bytes = sizeof(model::BlockStats) + sizeof(uint32_t) +
                             2 * config.span * sizeof(model::Match) +
                             pairs_below(config.span + 1) * sizeof(model::Choice);
  const size_t sample_bytes = geometry.sampled_blocks() * 2 * config.span * sizeof(model::Match);
  return config.capacity * (geometry.frame_bytes + geometry.blocks() * block_bytes + sample_bytes);
}

size_t held_frame_bytes(const BackEndConfig& config) {
  return static_cast<size_t>(config.capacity) * config.size.width * config.size.height * 3 / 2;
}

}  // namespace cllookahead
