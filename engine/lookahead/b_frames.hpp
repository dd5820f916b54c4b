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

  /// Appends the costs that it may ask for, all of them sampled, as far as they end at `frame`.
  void list_costs(int64_t frame, std::vector<CostKey>& keys) const;

  /// Divides `run` into mini-GOPs. The frame before it is a reference, and its last frame stays a
  /// P. Those that end before frame `settled_end` are settled, and stay for as long as they fit.
  void plan(std::span<PlannedFrame> run, int64_t settled_end = 0);

  /// With this many frames after it, a mini-GOP's price hardly depends on where the window ends.
  [[nodiscard]] int settling_frames() const;
  /// What a key would cost in full, going by its sample.
  uint64_t estimated_cost(CostKey key);

  /// How frame `position`, from 1 to `length`, of the mini-GOP after frame `anchor` is coded.
  [[nodiscard]] CostKey key_in(int64_t anchor, int length, int position) const;

  /// What the trellis minimises. It stops adding at `limit`, to spare the costs not yet computed.
  uint64_t mini_gop_cost(int64_t anchor, int length, uint64_t limit = UINT64_MAX);

 private:
  /// The position of the mini-GOP's BREF; 0 if it has none.
  [[nodiscard]] int middle_of(int length) const;
  std::vector<int> choose_lengths(int64_t anchor, int frames);
  std::vector<int> cheapest_lengths(int64_t anchor, int frames);
  int greedy_length(int64_t anchor, int frames);

  LookaheadBackEnd& back_end_;
  PlanSettings settings_;
  int longest_;
};

}  // namespace cllookahead
