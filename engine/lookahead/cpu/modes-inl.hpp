// Each block's cheapest mode between a frame's references, and the frame's totals.

#include <hwy/highway.h>

#include "engine/lookahead/cpu/block_run-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace cllookahead::cpu::HWY_NAMESPACE {

inline void offer_matches(const CostInputs& inputs, const model::Match* matches, int mode,
                          BlockRow row, model::Choice* choices) {
  if (matches == nullptr) return;
  const int columns = inputs.level.columns;
  const int lambda = inputs.lambda;
  for (int x = 0; x < columns; ++x) {
    const model::Match match = matches[row.index * columns + x];
    choices[x] = model::cheaper_choice(choices[x], mode, match.satd, lambda * match.bits);
  }
}

template <typename Tile>
void offer_blends(const CostInputs& shared_inputs, int first, BlockRow row,
                  model::Choice* choices) {
  using namespace model;
  const CostInputs inputs = shared_inputs;  // A copy, which no store can alias.
  const Level level = inputs.level;
  const BlockRun<Tile> run(inputs.frame, level, first, row);
  const Match* forward_matches = inputs.forward + run.block;
  const Match* backward_matches = inputs.backward + run.block;
  const MotionLanes forward = run.gather([&](int i) { return forward_matches[i].motion; });
  const MotionLanes backward = run.gather([&](int i) { return backward_matches[i].motion; });
  choices += first;
  Lanes prices{};
  Lanes to_beat{};
  for (int i = 0; i < run.count; ++i) {
    prices[i] = inputs.lambda * (forward_matches[i].bits + backward_matches[i].bits);
    to_beat[i] = choices[i].cost - kInterPenalty;
  }

  // Skip a blend that cannot win, and a searched blend with zero vectors: it equals the still one.
  const Lanes moves = make_lanes([&](int i) {
    return (forward.x[i] | forward.y[i] | backward.x[i] | backward.y[i]) != 0 ? 1 : 0;
  });
  Lanes searched = to_beat;
  const MatchLanes<Tile> before(inputs.past, level, run.places, forward);
  const MatchLanes<Tile> after(inputs.future, level, run.places, backward);
  run.prefetch_next_row(inputs.past, level, kPhases, forward.y[run.count / 2] / 4 + 1);
  run.for_each(
      make_lanes([&](int i) { return prices[i] < to_beat[i] ? moves[i] : 0; }),
      [&](int i) { searched[i] = run.own[i].satd(before[i].blend(after[i], inputs.past_weight)); });

  Lanes still = to_beat;
  run.prefetch_next_row(inputs.future, level, kPhases, backward.y[run.count / 2] / 4 + 1);
  run.prefetch_next_row(inputs.frame, level, 1, 0);
  run.for_each(to_beat, [&](int i) {
    const Tile past = Tile::load(inputs.past + run.places[i], level.stride);
    const Tile future = Tile::load(inputs.future + run.places[i], level.stride);
    still[i] = run.own[i].satd(past.blend(future, inputs.past_weight));
  });

  for (int i = 0; i < run.count; ++i) {
    const Choice best =
        cheaper_choice(choices[i], kModeBlend, moves[i] != 0 ? searched[i] : still[i], prices[i]);
    choices[i] = cheaper_choice(best, kModeBlendZero, still[i], 0);
  }
}

inline void add_row(const CostInputs& inputs, BlockRow row, const model::Choice* choices,
                    model::Totals& totals) {
  const int border = model::uncounted_border(inputs.level);
  if (row.y < border || row.y >= inputs.level.rows - border) return;
  const int columns = inputs.level.columns;
  const model::BlockStats* stats = inputs.stats + row.y * columns;
  // One row's sums fit 32 bits, which vectorize better.
  uint32_t cost = 0;
  uint32_t weighted_cost = 0;
  uint32_t intra_blocks = 0;
  for (int x = border; x < columns - border; ++x) {
    cost += choices[x].cost;
    weighted_cost += model::aq_weighted(choices[x].cost, stats[x]);
    intra_blocks += choices[x].mode == model::kModeIntra ? 1 : 0;
  }
  uint32_t motion = 0;
  uint32_t vector_bits = 0;
  uint32_t still_saving = 0;
  if (const model::Match* matches = inputs.forward != nullptr ? inputs.forward : inputs.backward) {
    matches += row.index * columns;
    for (int x = border; x < columns - border; ++x) {
      motion += std::abs(matches[x].motion.x) + std::abs(matches[x].motion.y);
      vector_bits += matches[x].bits;
      still_saving += model::still_saving(choices[x], stats[x], matches[x].motion);
    }
  }
  totals += {cost, weighted_cost, intra_blocks, motion, vector_bits, still_saving};
}

template <typename Tile>
void choose_row(const CostInputs& inputs, BlockRow row, model::Choice* choices,
                model::Totals& totals) {
  const int columns = inputs.level.columns;
  for (int x = 0; x < columns; ++x) {
    choices[x] = {inputs.stats[row.y * columns + x].intra_cost, model::kModeIntra};
  }
  offer_matches(inputs, inputs.forward, model::kModeForward, row, choices);
  offer_matches(inputs, inputs.backward, model::kModeBackward, row, choices);
  if (inputs.forward != nullptr && inputs.backward != nullptr) {
    for (int first = 0; first < columns; first += kRunBlocks) {
      offer_blends<Tile>(inputs, first, row, choices);
    }
  }
  add_row(inputs, row, choices, totals);
}

}  // namespace cllookahead::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
