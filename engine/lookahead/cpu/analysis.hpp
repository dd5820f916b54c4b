// Runs the jobs of a Work on the CPU's threads, and holds what they find.
#pragma once

#include <mutex>
#include <span>
#include <vector>

#include "engine/core/host_memory.hpp"
#include "engine/core/thread_pool.hpp"
#include "engine/lookahead/cpu/block_store.hpp"
#include "engine/lookahead/cpu/pyramid.hpp"
#include "engine/lookahead/slot_table.hpp"

namespace cllookahead::cpu {

class Analysis {
 public:
  Analysis(const BackEndConfig& config, const Routines& routines, const SlotTable& slots,
           ThreadPool& pool);

  /// For a slot that a new frame takes.
  void forget(int frame_slot) { blocks_.forget(frame_slot); }
  /// Two calls may overlap, if neither needs the other's results.
  void run(const Work& work);

  [[nodiscard]] const uint8_t* pyramid(int frame_slot) const { return frames_[frame_slot]; }
  [[nodiscard]] const BlockStore& blocks() const { return blocks_; }
  [[nodiscard]] Totals totals(int cost_slot) const { return totals_[cost_slot]; }
  [[nodiscard]] CostInputs inputs_of(const model::CostJob& job) const;

 private:
  /// A search of a whole picture, under way.
  struct Search {
    model::SearchJob job;
    model::Fade fade{};
    MotionField coarse;  ///< At level 1.
    MotionField fine;
  };

  /// The jobs of the frames of one mini-GOP. They read the same pictures, so they take each row
  /// together, while it is in the cache.
  struct Group {
    std::vector<Search*> searches;
    std::vector<model::CostJob> costs;
  };

  /// Block rows `first` up to `end`, of the frame or group with index `owner`.
  struct Band {
    size_t owner;
    int first;
    int end;
  };

  static std::vector<Group> group_jobs(std::span<Search> searches,
                                       std::span<const model::CostJob> costs);
  [[nodiscard]] std::vector<Band> bands_of(size_t owners) const;
  [[nodiscard]] SearchPass pass_at(int level, const model::SearchJob& job,
                                   const model::Fade& fade) const;
  [[nodiscard]] model::Fade likely_fade(const model::SearchJob& job) const;

  void build_pyramids(std::span<const int64_t> frames);
  void cost_intra(int frame_slot, const Band& band) const;
  void search_coarsely(Search& search) const;
  void start_band(const Group& group, const Band& band);
  void join_band(const Group& group, const Band& band);
  void score_row(const Search& search, int y) const;
  void finish_row(const Group& group, int y, std::span<Totals> sums) const;
  void add_totals(const Group& group, std::span<const Totals> sums);

  [[nodiscard]] MotionField chain_vectors(const model::SearchJob& job, int index,
                                          model::RowSet rows) const;
  void search_sample(const model::SearchJob& job) const;
  void cost_sample(const model::CostJob& job);

  const AnalysisSettings settings_;
  const FixedPointSettings fixed_point_;
  const Geometry geometry_;
  const Routines& routines_;
  const SlotTable& slots_;
  ThreadPool& pool_;
  Profile* const profile_;  ///< Only on one thread, where stages do not overlap.
  std::vector<model::Moments> moments_;
  std::vector<Totals> totals_;
  std::mutex totals_mutex_;
  SlotArray<uint8_t> frames_;
  SlotArray<LumaSums> row_sums_;
  BlockStore blocks_;
};

}  // namespace cllookahead::cpu
