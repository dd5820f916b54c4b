// Chooses the B-frames. A mini-GOP is a run of B-frames and the P-frame that ends it.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "engine/lookahead/window.hpp"

namespace cllookahead {

class BFramePlanner {
 public:
  BFramePlanner(LookaheadBackEnd& back_end, const PlanSettings& settings);

  /// Appends the sampled costs that `plan` may need and whose newest frame is `frame`.
  void list_costs(int64_t frame, std::vector<CostKey>& keys) const;

  /// Divides `run` into mini-GOPs. The frame before it is a reference, and its last frame stays a
  /// P. Mini-GOPs that end before frame `settled_end` are marked as settled, and later calls keep
  /// them if they still fit in the run.
  void plan(std::span<PlannedFrame> run, int64_t settled_end = 0);

  /// With this many frames after it, the choice of a mini-GOP hardly depends on the window's end.
  [[nodiscard]] int settling_frames() const;
  /// Estimates the whole frame's cost from the sampled rows.
  uint64_t estimated_cost(CostKey key);

  /// How frame `position`, from 1 to `length`, of the mini-GOP after frame `anchor` is coded.
  [[nodiscard]] CostKey key_in(int64_t anchor, int length, int position) const;

  /// The cost that the trellis minimises. It stops adding at `limit`, which saves computing the
  /// rest.
  uint64_t mini_gop_cost(int64_t anchor, int length, uint64_t limit = UINT64_MAX);

 private:
  /// The position of the mini-GOP's BREF; 0 if it has none.
  [[nodiscard]] int middle_of(int length) const;
  /// What a P- or B-frame adds to a path.
  uint64_t price_of(CostKey key, bool is_b_reference);
  std::vector<int> choose_lengths(int64_t anchor, int frames);
  std::vector<int> cheapest_lengths(int64_t anchor, int frames);
  int greedy_length(int64_t anchor, int frames);

  LookaheadBackEnd& back_end_;
  PlanSettings settings_;
  int max_length_;
};

}  // namespace cllookahead
