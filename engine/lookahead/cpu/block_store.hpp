// The memory for the blocks' statistics, matches and choices, by the slots of a SlotTable.
#pragma once

#include <atomic>
#include <vector>

#include "engine/core/host_memory.hpp"
#include "engine/lookahead/cpu/block_arrays.hpp"
#include "engine/lookahead/slot_table.hpp"

namespace cllookahead::cpu {

/// Each frame uses a few of its many slots, and not the same few as the next. So a slot gets its
/// place only when it is used, as near the start as possible, and most pages are never touched.
template <typename Item>
class SparseSlots {
 public:
  SparseSlots(size_t frame_slots, size_t slots, size_t items_each)
      : used_(frame_slots), places_(slots), items_(slots, items_each) {}

  void forget(int frame_slot) { used_[frame_slot] = 0; }
  /// Once for each slot of a frame, until that is forgotten. Threads may place different slots.
  void place(int frame_slot, int slot) {
    places_[slot] = items_[used_[frame_slot]++ * used_.size() + frame_slot];
  }
  Item* operator[](int slot) const { return places_[slot]; }

 private:
  std::vector<std::atomic<int>> used_;
  std::vector<Item*> places_;
  SlotArray<Item> items_;
};

class BlockStore {
 public:
  BlockStore(const SlotTable& slots, const Geometry& geometry)
      : blocks_(geometry.blocks()),
        sampled_blocks_(geometry.sampled_blocks()),
        stats_(slots.frame_slots(), 3 * blocks_),
        matches_(slots.frame_slots(), slots.search_slots(), 4 * blocks_),
        sampled_matches_(slots.search_slots(), 4 * sampled_blocks_),
        choices_(slots.frame_slots(), slots.choice_slots(), 2 * blocks_) {}

  /// For a new frame in that slot.
  void forget(int frame_slot) {
    matches_.forget(frame_slot);
    choices_.forget(frame_slot);
  }

  /// Before the jobs run.
  void make_room(const Work& work) {
    for (const model::SearchJob& job : jobs_of_kind(work.searches, false))
      matches_.place(job.frame, job.matches);
    for (const model::CostJob& job : jobs_of_kind(work.costs, false))
      choices_.place(job.frame, job.choices);
  }

  [[nodiscard]] StatsArrays stats(int frame_slot) const {
    uint16_t* words = stats_[frame_slot];
    return {words, reinterpret_cast<int16_t*>(words + blocks_), words + 2 * blocks_};
  }

  [[nodiscard]] MatchArrays matches(int search_slot, bool sampled = false) const {
    if (search_slot == model::kNoSlot) return {};
    uint16_t* words = sampled ? sampled_matches_[search_slot] : matches_[search_slot];
    const size_t count = sampled ? sampled_blocks_ : blocks_;
    return {reinterpret_cast<model::Motion*>(words), words + 2 * count, words + 3 * count};
  }

  [[nodiscard]] ChoiceArrays choices(int cost_slot) const {
    return {choices_[cost_slot], choices_[cost_slot] + blocks_};
  }

 private:
  size_t blocks_;
  size_t sampled_blocks_;
  SlotArray<uint16_t> stats_;
  SparseSlots<uint16_t> matches_;
  SlotArray<uint16_t> sampled_matches_;
  SparseSlots<uint16_t> choices_;
};

}  // namespace cllookahead::cpu
