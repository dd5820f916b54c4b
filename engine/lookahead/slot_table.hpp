// Gives every frame, search and cost a memory slot, and lists the jobs that a request still needs.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "engine/core/thread_pool.hpp"
#include "engine/light/light_sample.hpp"
#include "engine/lookahead/back_end.hpp"
#include "engine/lookahead/geometry.hpp"

namespace cllookahead {

/// Jobs to run in this order: frames, searches, costs. In each list the sampled ones come last.
struct Work {
  std::vector<int64_t> frames;
  std::vector<model::SearchJob> searches;
  std::vector<model::CostJob> costs;

  [[nodiscard]] bool empty() const { return frames.empty() && costs.empty(); }
};

/// Those of a Work's jobs that are sampled, or those that are not.
template <typename Job>
std::span<const Job> jobs_of_kind(const std::vector<Job>& jobs, bool sampled) {
  const auto border = std::ranges::find(jobs, 1, &Job::sampled);
  return sampled ? std::span(border, jobs.end()) : std::span(jobs.begin(), border);
}

/// A finalization in terms of slots.
struct FinalizationJobs {
  Work missing;  ///< Must run first.
  std::optional<model::ExtrapolateJob> extrapolation;
  std::vector<std::vector<model::PropagateJob>> waves;
  std::vector<model::ExportJob> exports;
};

class SlotTable {
 public:
  /// Tables with the same `config` and `seats` give each `seat` slots of its own.
  explicit SlotTable(const BackEndConfig& config, int seat = 0, int seats = 1);

  [[nodiscard]] size_t frame_slots() const { return frame_slots_; }
  /// The number of whole searches, and also of sampled ones. The first `frame_slots()` are searches
  /// in the previous frame.
  [[nodiscard]] size_t search_slots() const { return searched_.size() / 2; }
  [[nodiscard]] size_t cost_slots() const { return costed_.size(); }
  /// The number of costs that are not sampled. They have the first slots, and store block modes.
  [[nodiscard]] size_t choice_slots() const { return costed_.size() / 2; }
  [[nodiscard]] int frame_slot(int64_t frame) const {
    return first_slot_ + static_cast<int>(frame % capacity_);
  }
  [[nodiscard]] const LumaView& luma(int64_t frame) const { return lumas_[frame_slot(frame)]; }
  /// Throws std::logic_error if the key reaches a frame that is not held, or spans too many.
  [[nodiscard]] int cost_slot(CostKey key) const;

  /// Forgets the frame whose slot this one takes.
  /// Its pixels may be read until a finalization with it has been claimed.
  void add_frame(int64_t frame, const LumaView& luma = {});
  /// Forgets all frames, and returns once none of their pixels is in use.
  void reset();
  /// Both return the jobs not yet done and mark them as done, so the caller must run them.
  Work claim(std::span<const CostKey> keys);
  FinalizationJobs claim(const Finalization& finalization, ThreadPool& pool);

 private:
  void claim_cost(CostKey key, Work& work);
  void claim_search(int64_t frame, int distance, bool sampled, Work& work);
  [[nodiscard]] int search_slot(int64_t frame, int distance) const;
  [[nodiscard]] model::CostJob cost_job(CostKey key) const;
  [[nodiscard]] model::ExportedSearch exported_search(int64_t frame, int distance) const;
  void sample_light(int64_t last_needed, ThreadPool& pool);

  int capacity_;
  int first_slot_;
  int frame_slots_;
  int span_;
  bool weighted_bipred_;
  int64_t oldest_ = 0;
  int64_t end_ = 0;
  int64_t prepared_end_ = 0;
  std::vector<uint8_t> searched_;
  std::vector<uint8_t> costed_;
  int64_t sampled_end_ = 0;
  std::vector<LumaView> lumas_;  ///< By frame slot, as is `lights_`.
  std::vector<LightSample> lights_;
  ThreadPool::Tasks sampling_;
};

/// Bytes for all slots: pyramids, block statistics, MB-tree amounts, searches and block modes.
size_t analysis_bytes(const BackEndConfig& config);

/// A lower bound on the bytes of the input frames that are held, taking them as 8-bit 4:2:0.
size_t held_frame_bytes(const BackEndConfig& config);

}  // namespace cllookahead
