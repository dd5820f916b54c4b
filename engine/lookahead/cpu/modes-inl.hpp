// Each block's cheapest mode between a frame's references, and the frame's totals.

#include <hwy/highway.h>

#include "engine/lookahead/cpu/block_run-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace cllookahead::cpu::HWY_NAMESPACE {

inline void offer_matches(const CostInputs& inputs, MatchArrays matches, int mode, BlockRow row,
                          ChoiceArrays choices) {
  if (!matches.exist()) return;
  const int columns = inputs.level.columns;
  const int lambda = inputs.lambda;
  matches = matches + row.index * columns;
  for (int x = 0; x < columns; ++x) {
    choices.set(
        x, model::cheaper_choice(choices[x], mode, matches.satds[x], lambda * matches.bits[x]));
  }
}

template <typename Tile>
void offer_blends(const CostInputs& shared_inputs, int first, BlockRow row, ChoiceArrays choices) {
  using namespace model;
  using Motions = MotionsFor<Tile>;
  const CostInputs inputs = shared_inputs;  // A copy, which no store can alias.
  const Level level = inputs.level;
  const BlockRun<Tile> run(inputs.frame, level, first, row);
  const MatchArrays forward_matches = inputs.forward + run.block;
  const MatchArrays backward_matches = inputs.backward + run.block;
  const Motions forward = Motions::load(forward_matches.motions, run.count);
  const Motions backward = Motions::load(backward_matches.motions, run.count);
  choices = choices + first;
  Lanes prices{};
  Lanes to_beat{};
  for (int i = 0; i < run.count; ++i) {
    prices[i] = inputs.lambda * (forward_matches.bits[i] + backward_matches.bits[i]);
    to_beat[i] = choices.costs[i] - kInterPenalty;
  }

  // Skip a blend that cannot win, and a searched blend with zero vectors: it equals the still one.
  const Lanes moves_forward = forward.differ(Motions::all(0, 0));
  const Lanes moves_backward = backward.differ(Motions::all(0, 0));
  const Lanes moves = make_lanes([&](int i) { return moves_forward[i] | moves_backward[i]; });
  Lanes searched = to_beat;
  const MatchLanes<Tile> before(inputs.past, level, run.places, forward);
  const MatchLanes<Tile> after(inputs.future, level, run.places, backward);
  const int middle = run.count / 2;
  const NextRow next_past =
      run.next_row(inputs.past, level, kPhases, forward_matches.motions[middle].y / 4 + 1);
  run.for_each(
      make_lanes([&](int i) { return mask_of(prices[i] < to_beat[i]) & moves[i]; }),
      [&](int i) { searched[i] = run.own[i].satd(before[i].blend(after[i], inputs.past_weight)); });

  Lanes still = to_beat;
  const NextRow next_future =
      run.next_row(inputs.future, level, kPhases, backward_matches.motions[middle].y / 4 + 1);
  const NextRow next_own = run.next_row(inputs.frame, level);
  run.for_each(make_lanes([&](int i) { return mask_of(to_beat[i] > 0); }), [&](int i) {
    next_own.prefetch(i);
    next_past.prefetch(i);
    next_future.prefetch(i);
    const Tile past = Tile::load(inputs.past + run.places[i], level.stride);
    const Tile future = Tile::load(inputs.future + run.places[i], level.stride);
    still[i] = run.own[i].satd(past.blend(future, inputs.past_weight));
  });

  for (int i = 0; i < run.count; ++i) {
    const Choice best = cheaper_choice(choices[i], kModeBlend,
                                       still[i] + ((searched[i] - still[i]) & moves[i]), prices[i]);
    choices.set(i, cheaper_choice(best, kModeBlendZero, still[i], 0));
  }
}

inline void add_row(const CostInputs& inputs, BlockRow row, ChoiceArrays choices,
                    model::Totals& totals) {
  const int border = model::uncounted_border(inputs.level);
  if (row.y < border || row.y >= inputs.level.rows - border) return;
  const int columns = inputs.level.columns;
  const StatsArrays stats = inputs.stats + row.y * columns;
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
  if (MatchArrays matches = inputs.forward.exist() ? inputs.forward : inputs.backward;
      matches.exist()) {
    matches = matches + row.index * columns;
    for (int x = border; x < columns - border; ++x) {
      motion += std::abs(matches.motions[x].x) + std::abs(matches.motions[x].y);
      vector_bits += matches.bits[x];
      still_saving += model::still_saving(choices[x], stats[x], matches.motions[x]);
    }
  }
  totals += {cost, weighted_cost, intra_blocks, motion, vector_bits, still_saving};
}

template <typename Tile>
void choose_row(const CostInputs& inputs, BlockRow row, ChoiceArrays choices,
                model::Totals& totals) {
  const int columns = inputs.level.columns;
  std::copy_n(inputs.stats.intra_costs + row.y * columns, columns, choices.costs);
  std::fill_n(choices.modes, columns, model::kModeIntra);
  offer_matches(inputs, inputs.forward, model::kModeForward, row, choices);
  offer_matches(inputs, inputs.backward, model::kModeBackward, row, choices);
  if (inputs.forward.exist() && inputs.backward.exist()) {
    for (int first = 0; first < columns; first += kRunBlocks) {
      offer_blends<Tile>(inputs, first, row, choices);
    }
  }
  add_row(inputs, row, choices, totals);
}

}  // namespace cllookahead::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
